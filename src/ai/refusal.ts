import { Assembler } from "./assembler.ts";
import type { AssistantMessageEvent } from "./contract.ts";
import type { Failure } from "./failure.ts";
import type { Model } from "./model.ts";

/** A reply that fails without a request, through the same events as any other. Once `signal` has aborted, so has it. */
export async function* refusal(
  model: Model,
  why: Failure | string,
  signal?: AbortSignal,
): AsyncGenerator<AssistantMessageEvent> {
  const reply = new Assembler(model);
  if (signal?.aborted) reply.abort();
  else reply.fail(typeof why === "string" ? { kind: "invalid", message: why } : why);
  yield* reply.take();
}
