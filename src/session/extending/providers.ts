import type { AssistantMessageEvent, StreamFn } from "../../ai/contract.ts";
import type { ProviderConfig } from "../../ai/provider-config.ts";
import type { ExtensionProviderConfig } from "../../extensions/api.ts";

export function providerConfigOf({ streamSimple, ...config }: ExtensionProviderConfig): ProviderConfig {
  return streamSimple ? { ...config, stream: withCallNames(streamSimple) } : config;
}

/** A stream written for pi names a call only in the message under assembly, and not in the event that starts it. */
function withCallNames(stream: StreamFn): StreamFn {
  return async function* (model, context, options): AsyncGenerator<AssistantMessageEvent> {
    for await (const event of stream(model, context, options)) {
      const block = event.type === "toolcall_start" ? event.partial.content[event.contentIndex] : undefined;
      yield block?.type === "toolCall" ? Object.assign(event, { id: block.id, toolName: block.name }) : event;
    }
  };
}
