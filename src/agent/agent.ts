import type { StreamFn, StreamOptions } from "../ai/contract.ts";
import type { AssistantMessage, Message } from "../ai/messages.ts";
import type { Model } from "../ai/model.ts";
import type { RetryPolicy } from "../ai/retry.ts";
import { stream } from "../ai/stream.ts";
import { UserError } from "../base/errors.ts";
import type { AgentEvent } from "./events.ts";
import { agentLoop, type LoopHooks, type Turn } from "./loop.ts";
import { MessageQueue } from "./queue.ts";
import { Retrier } from "./retrier.ts";
import type { AgentTool } from "./tool.ts";

/** Changes take effect with the next request. */
export interface AgentState<Custom = never> {
  model: Model;
  systemPrompt: string;
  tools: AgentTool[];
  messages: (Message | Custom)[];
}

export interface AgentOptions<Custom = never> extends Partial<AgentState<Custom>>, Pick<LoopHooks, "runTool"> {
  model: Model;
  /** Defaults to the wire that the model names. */
  stream?: StreamFn;
  /** The key, the thinking level, the transport. */
  streamOptions?: StreamOptions;
  retry?: RetryPolicy;
  /** Chooses what one request sees; the stored messages stay as they are. */
  transformContext?(
    messages: (Message | Custom)[],
    signal: AbortSignal,
  ): (Message | Custom)[] | Promise<(Message | Custom)[]>;
  /** Turns custom messages into ones that a model understands. By default they are left out. */
  convertToLlm?(messages: (Message | Custom)[]): Message[];
  /** Runs between turns. It may change the state, force another request or end the run. */
  prepareNextTurn?(turn: Turn, state: AgentState<Custom>): ReturnType<NonNullable<LoopHooks["finishTurn"]>>;
}

const DEFAULT_RETRY: RetryPolicy = { enabled: true, maxRetries: 3, baseDelayMs: 2000 };

function isModelMessage(message: { role: string }): message is Message {
  return ["user", "assistant", "toolResult"].includes(message.role);
}

/** A conversation in memory, over `agentLoop`. */
export class Agent<Custom extends { role: string } = never> {
  readonly state: AgentState<Custom>;
  readonly steering = new MessageQueue<Message | Custom>();
  readonly followUps = new MessageQueue<Message | Custom>();
  private readonly options: AgentOptions<Custom>;
  private readonly listeners = new Set<(event: AgentEvent<Custom>) => unknown>();
  private running: AbortController | undefined;

  constructor(options: AgentOptions<Custom>) {
    const { model, systemPrompt = "", tools = [], messages = [] } = options;
    this.state = { model, systemPrompt, tools, messages: [...messages] };
    this.options = options;
  }

  /** The run waits for each listener. Returns the function that unsubscribes. */
  subscribe(listener: (event: AgentEvent<Custom>) => unknown): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Runs until the model stops, and resolves to its last reply, whose `stopReason` tells how it went. */
  async prompt(input: string | Message | Custom): Promise<AssistantMessage> {
    if (this.running) throw new UserError("The agent is already running. Use steer() or followUp(), or wait for it.");
    const running = new AbortController();
    this.running = running;
    try {
      const events = agentLoop([this.toMessage(input)], this.hooks(running.signal), running.signal);
      for (;;) {
        const { done, value } = await events.next();
        if (done) return value;
        if (value.type === "message_end") this.state.messages.push(value.message);
        for (const listener of this.listeners) await listener(value);
      }
    } finally {
      running.abort();
      this.running = undefined;
    }
  }

  /** Queues a message for after the current turn's tool calls. */
  steer(input: string | Message | Custom): void {
    this.steering.add(this.toMessage(input));
  }

  /** Queues a message for when the model has stopped. */
  followUp(input: string | Message | Custom): void {
    this.followUps.add(this.toMessage(input));
  }

  abort(): void {
    this.running?.abort();
  }

  private toMessage(input: string | Message | Custom): Message | Custom {
    return typeof input === "string" ? { role: "user", content: input, timestamp: Date.now() } : input;
  }

  private hooks(signal: AbortSignal): LoopHooks<Custom> {
    const { state, options } = this;
    const retrier = new Retrier();
    return {
      async ask() {
        const chosen = (await options.transformContext?.([...state.messages], signal)) ?? state.messages;
        const messages = options.convertToLlm?.(chosen) ?? chosen.filter(isModelMessage);
        const context = { systemPrompt: state.systemPrompt, tools: state.tools, messages };
        return (options.stream ?? stream)(state.model, context, { ...options.streamOptions, signal });
      },
      finishTurn(turn) {
        retrier.reset();
        return options.prepareNextTurn?.(turn, state);
      },
      tools: () => state.tools,
      runTool: options.runTool,
      takeSteering: () => this.steering.take(),
      takeFollowUps: () => this.followUps.take(),
      recover: (failed) => retrier.recover(failed, options.retry ?? DEFAULT_RETRY, signal),
    };
  }
}
