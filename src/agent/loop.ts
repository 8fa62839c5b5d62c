import type { AssistantMessageEvent } from "../ai/contract.ts";
import type { AssistantMessage, Message, ToolResultMessage } from "../ai/messages.ts";
import type { AgentEvent } from "./events.ts";
import { runToolCalls, type ToolHooks } from "./tool-calls.ts";

type Awaitable<Value> = Value | Promise<Value>;

export interface Turn {
  message: AssistantMessage;
  toolResults: ToolResultMessage[];
  /** The model has results to look at, so another request follows unless the run is ended. */
  awaitsReply: boolean;
}

/** How to go on after a failed request: wait, compact, change model. `run` resolves to whether that worked. */
export interface Recovery {
  /** Present when the same request will be sent again after a delay; it is announced with the retry events. */
  retry?: { attempt: number; maxAttempts: number; delayMs: number };
  run(): Promise<boolean>;
}

/** Everything that the loop needs from its owner, who keeps the messages by storing each `message_end`. */
export interface LoopHooks<Custom = never> extends ToolHooks {
  /** Sends the conversation as stored so far to a model. */
  ask(signal: AbortSignal): Awaitable<AsyncIterable<AssistantMessageEvent>>;
  /** Messages to put in before the next request. */
  takeSteering?(): Awaitable<(Message | Custom)[]>;
  /** Messages to go on with once the model has stopped. */
  takeFollowUps?(): Awaitable<(Message | Custom)[]>;
  /** Runs after each turn that did not fail. It may force another request, or end the run. */
  finishTurn?(turn: Turn): Awaitable<"continue" | "end" | undefined>;
  recover?(failed: AssistantMessage): Recovery | undefined;
}

/** `agent_end` repeats at most this many messages, so that a run of any length has bounded memory. */
const MAX_REPORTED_MESSAGES = 1000;

type Events<Custom, Result> = AsyncGenerator<AgentEvent<Custom>, Result, undefined>;

/**
 * Runs turns until the model has nothing more to do, and returns its last reply. The loop stores nothing, and moves
 * only when pulled: whatever the consumer does with an event is finished before the next step begins.
 */
export async function* agentLoop<Custom = never>(
  prompts: (Message | Custom)[],
  hooks: LoopHooks<Custom>,
  signal: AbortSignal,
): Events<Custom, AssistantMessage> {
  let pending = prompts;
  let added: (Message | Custom)[] = [];
  let retries = 0;
  yield { type: "agent_start" };
  for (;;) {
    yield { type: "turn_start" };
    for (const message of pending) {
      yield { type: "message_start", message };
      yield { type: "message_end", message };
    }
    const message = yield* streamReply(await hooks.ask(signal));
    const failed = message.stopReason === "error" || message.stopReason === "aborted";
    const recovery = message.stopReason === "error" && !signal.aborted ? hooks.recover?.(message) : undefined;
    if (retries > 0 && !recovery?.retry) {
      yield { type: "auto_retry_end", success: !failed, attempt: retries, finalError: message.errorMessage };
    }
    retries = recovery?.retry?.attempt ?? 0;

    const finished = failed ? [] : yield* runToolCalls(message, hooks, signal);
    const toolResults = finished.map((call) => call.message);
    yield { type: "turn_end", message, toolResults };
    added = [...added, ...pending, message, ...toolResults].slice(-MAX_REPORTED_MESSAGES);

    const awaitsReply = finished.some((call) => !call.terminate);
    const next = failed ? undefined : await nextInput({ message, toolResults, awaitsReply }, hooks, signal);
    pending = next ?? [];
    if (next) continue;

    yield { type: "agent_end", messages: added, willRetry: recovery !== undefined };
    if (!recovery || !(yield* recover(recovery, message))) return message;
    added = [];
    yield { type: "agent_start" };
  }
}

async function* streamReply(events: AsyncIterable<AssistantMessageEvent>): Events<never, AssistantMessage> {
  let started = false;
  for await (const event of events) {
    if (event.type === "done" || event.type === "error") {
      const message = event.type === "done" ? event.message : event.error;
      if (!started) yield { type: "message_start", message };
      yield { type: "message_end", message };
      return message;
    }
    if (!started) yield { type: "message_start", message: structuredClone({ ...event.partial, content: [] }) };
    started = true;
    if (event.type === "start") continue;
    const { partial, ...assistantMessageEvent } = event;
    yield {
      type: "message_update",
      usage: { ...partial.usage, cost: { ...partial.usage.cost } },
      assistantMessageEvent,
    };
  }
  throw new Error("The model's stream ended without a done or error event");
}

/** The messages that open the next turn, which may be none, or undefined if there is no next turn. */
async function nextInput<Custom>(
  turn: Turn,
  hooks: LoopHooks<Custom>,
  signal: AbortSignal,
): Promise<(Message | Custom)[] | undefined> {
  const decision = await hooks.finishTurn?.(turn);
  if (signal.aborted || decision === "end") return undefined;
  const awaitsReply = decision === "continue" || turn.awaitsReply;
  const steering = (await hooks.takeSteering?.()) ?? [];
  const input = awaitsReply || steering.length > 0 ? steering : ((await hooks.takeFollowUps?.()) ?? []);
  return awaitsReply || input.length > 0 ? input : undefined;
}

async function* recover(recovery: Recovery, failed: AssistantMessage): Events<never, boolean> {
  const { retry } = recovery;
  const errorMessage = failed.errorMessage ?? "";
  if (retry) yield { type: "auto_retry_start", ...retry, errorMessage };
  const recovered = await recovery.run();
  if (retry && !recovered)
    yield { type: "auto_retry_end", success: false, attempt: retry.attempt, finalError: errorMessage };
  return recovered;
}
