// The loop alone: no files, no settings, no sandbox.
import { Agent } from "belay-agent/agent";
import { scriptedModel, textOf } from "belay-agent/ai";

const { model, stream } = scriptedModel(["A first draft.", "A shorter one."]);
const agent = new Agent({ model, stream, systemPrompt: "You write release notes." });
agent.subscribe((event) => event.type === "turn_end" && console.log(textOf(event.message.content)));
agent.followUp("Now shorten it.");
await agent.prompt("Draft the notes.");
