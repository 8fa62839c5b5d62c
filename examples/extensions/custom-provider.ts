// A provider with a stream of its own: belay --model echo/parrot
// A service that speaks a known API needs no `stream`, only `baseUrl`, `api` and `apiKey`.
import { Assembler, textOf } from "belay-agent/ai";
import type { ExtensionAPI } from "belay-agent/extensions";

export default function (pi: ExtensionAPI): void {
  pi.registerProvider("echo", {
    api: "echo",
    baseUrl: "http://localhost",
    apiKey: "none",
    models: [{ id: "parrot", contextWindow: 32_000 }],
    async *stream(model, { messages }, options) {
      // The assembler builds the message, and the events that announce it.
      const reply = new Assembler(model, messages);
      for (const word of `You said: ${textOf(messages.at(-1)?.content ?? "")}`.split(/(?= )/)) {
        reply.text(word);
        yield* reply.take();
      }
      if (options?.signal?.aborted) reply.abort();
      else reply.finish();
      yield* reply.take();
    },
  });
}
