// A tool. It reads through `ctx.workspace`, so the sandbox's rules hold for it too.
import { buffer } from "node:stream/consumers";
import { type ExtensionAPI, textResult } from "belay-agent/extensions";
import { Type } from "typebox";

export default function (pi: ExtensionAPI): void {
  pi.registerTool({
    name: "word_count",
    description: "Count the words in a text file.",
    parameters: Type.Object({ path: Type.String() }),
    annotations: { readOnlyHint: true },
    async execute(_id, { path }, _signal, _onUpdate, { workspace }) {
      const text = (await buffer(workspace.read(workspace.resolve(path)))).toString();
      const words = text.match(/\S+/g)?.length ?? 0;
      return textResult(`${path} has ${words} words.`, { words });
    },
  });
}
