// The built-in tools, called directly. They are not confined unless their workspace is given a confinement.
import { textOf } from "belay-agent/ai";
import { createEditTool, createReadTool, createToolEnvironment, createWriteTool } from "belay-agent/tools";

const env = createToolEnvironment(process.cwd());
await createWriteTool(env).execute("1", { path: "greeting.txt", content: "Hello, world\n" });
await createEditTool(env).execute("2", { path: "greeting.txt", edits: [{ oldText: "world", newText: "tools" }] });
console.log(textOf((await createReadTool(env).execute("3", { path: "greeting.txt" })).content).trim());
