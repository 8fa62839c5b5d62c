import { messageOf } from "../base/errors.ts";
import { Assembler } from "./assembler.ts";
import type { AssistantMessageEvent, StreamFn, StreamOptions } from "./contract.ts";
import { exchange } from "./exchange.ts";
import { type Failure, FailureError } from "./failure.ts";
import type { AssistantMessage, Context } from "./messages.ts";
import type { Model } from "./model.ts";
import { preparePrompt } from "./prompt.ts";
import { withhold } from "./repair.ts";
import type { Wire } from "./wires/wire.ts";

const WIRES: Record<string, () => Promise<Wire>> = {
  "openai-completions": async () => (await import("./wires/openai-completions.ts")).openaiCompletions,
  "anthropic-messages": async () => (await import("./wires/anthropic-messages.ts")).anthropicMessages,
  "openai-responses": async () => (await import("./wires/openai-responses.ts")).openaiResponses,
  "azure-openai-responses": async () => (await import("./wires/openai-responses.ts")).azureResponses,
  "openai-codex-responses": async () => (await import("./wires/openai-responses.ts")).codexResponses,
  "mistral-conversations": async () => (await import("./wires/mistral.ts")).mistral,
  "google-generative-ai": async () => (await import("./wires/google.ts")).google,
  "google-vertex": async () => (await import("./wires/vertex.ts")).vertex,
  "bedrock-converse-stream": async () => (await import("./wires/bedrock.ts")).bedrock,
};

/** Asks a model over the wire that `model.api` names. Transient failures are the caller's to retry. */
export const stream: StreamFn = async function* (model, context, options = {}) {
  const reply = new Assembler(model, context.messages);
  yield* reply.take();
  let restoreHistory: (() => void) | undefined;
  while (reply.message.stopReason === "pending") {
    try {
      const wire = await loadWire(model);
      const prompt = preparePrompt(withSamplingFor(model, options), context, options);
      if (model.reasoning) reply.message.thinkingLevel = prompt.thinking?.level ?? "off";
      for await (const events of exchange(wire, prompt, reply)) for (const event of events) yield event;
    } catch (error) {
      const failure = failureOf(error);
      if (options.signal?.aborted) reply.abort();
      else if (failure.rejected && !restoreHistory && reply.message.content.length === 0) {
        // One more try, without the signatures or images that the server objects to.
        restoreHistory = withhold(context.messages, model, failure.rejected);
        if (!restoreHistory) reply.fail(failure);
      } else {
        restoreHistory?.();
        reply.fail(failure);
      }
    }
  }
  yield* reply.take();
};

/** The whole reply. A failure is a message too: see its `stopReason`. */
export function complete(model: Model, context: Context, options?: StreamOptions): Promise<AssistantMessage> {
  return resultOf(stream(model, context, options));
}

/** Reads a stream to its end, and returns the message that it made. */
export async function resultOf(events: AsyncIterable<AssistantMessageEvent>): Promise<AssistantMessage> {
  for await (const event of events) {
    if (event.type === "done") return event.message;
    if (event.type === "error") return event.error;
  }
  throw new Error("The model's stream ended without a done or error event.");
}

function withSamplingFor(model: Model, { reasoning = "off" }: StreamOptions): Model {
  const forLevel = model.samplingParamsByThinkingLevel?.[reasoning];
  return forLevel ? { ...model, samplingParams: { ...model.samplingParams, ...forLevel } } : model;
}

function loadWire({ api, provider }: Model): Promise<Wire> {
  const load = Object.hasOwn(WIRES, api) ? WIRES[api] : undefined;
  if (load) return load();
  const message = `The provider ${provider} has the unknown api "${api}". Use one of: ${Object.keys(WIRES).join(", ")}.`;
  throw new FailureError({ kind: "invalid", message });
}

function failureOf(error: unknown): Failure {
  if (error instanceof FailureError) return error.failure;
  return { kind: "invalid", message: `The request failed: ${messageOf(error)}` };
}
