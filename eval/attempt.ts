// One agent's attempt at one task.
import type { AssistantMessage, Message } from "../src/ai/messages.ts";
import { Box } from "./box.ts";
import { isSolved } from "./check.ts";
import { type Task, writeFiles } from "./tasks.ts";

export interface Setup {
  /** A pi-compatible command with its own arguments, such as the model. */
  command: string[];
  /** Files for the agent folder. */
  config: Record<string, string>;
  env: NodeJS.ProcessEnv;
  maxTurns: number;
  maxSeconds: number;
  confined: boolean;
}

export interface Counts {
  turns: number;
  /** Cached tokens included, so that the figure does not depend on what ran before. */
  inputTokens: number;
  outputTokens: number;
  toolCalls: number;
  failedEdits: number;
}

export interface Attempt extends Counts {
  task: string;
  solved: boolean;
  /** Why the agent stopped. The check runs in every case. */
  ending: "done" | "token limit" | "turn limit" | "time limit" | "error";
  error?: string;
  messages: Message[];
}

export async function attempt(task: Task, setup: Setup, interrupted: AbortSignal): Promise<Attempt> {
  const box = new Box(setup);
  try {
    writeFiles(box.project, task.files);
    writeFiles(box.agentDir, setup.config);
    const { messages, ...outcome } = await runAgent(task.prompt, box, setup, interrupted);
    return { task: task.name, solved: await isSolved(task, box), ...count(messages), ...outcome, messages };
  } finally {
    box.remove();
  }
}

/** The limits are enforced from outside, so that they are the same for every agent. */
async function runAgent(
  prompt: string,
  box: Box,
  setup: Setup,
  interrupted: AbortSignal,
): Promise<Pick<Attempt, "messages" | "ending" | "error">> {
  const messages: Message[] = [];
  const outOfTurns = new AbortController();
  const outOfTime = AbortSignal.timeout(setup.maxSeconds * 1000);
  const { status, stderr } = await box.run({
    command: [...setup.command, "--mode", "json", "--print"],
    stdin: prompt,
    env: { PI_OFFLINE: "1", ...setup.env },
    signal: AbortSignal.any([outOfTurns.signal, outOfTime, interrupted]),
    onLine(line) {
      if (outOfTurns.signal.aborted) return;
      const event = parseEvent(line);
      if (event?.type === "message_end" && event.message) messages.push(event.message);
      if (event?.type === "turn_start" && repliesIn(messages).length >= setup.maxTurns) outOfTurns.abort();
    },
  });
  interrupted.throwIfAborted();
  if (outOfTurns.signal.aborted) return { messages, ending: "turn limit" };
  if (status === null && outOfTime.aborted) return { messages, ending: "time limit" };
  const last = repliesIn(messages).at(-1);
  if (last?.stopReason === "length") return { messages, ending: "token limit" };
  if (last?.stopReason === "stop" && status === 0) return { messages, ending: "done" };
  return { messages, ending: "error", error: last?.errorMessage || stderr.trim() || `No answer; status ${status}.` };
}

function parseEvent(line: string): { type?: string; message?: Message } | undefined {
  try {
    return JSON.parse(line);
  } catch {
    // A banner, or the last line of an agent that was killed.
    return undefined;
  }
}

function repliesIn(messages: Message[]): AssistantMessage[] {
  return messages.filter((message) => message.role === "assistant");
}

function count(messages: Message[]): Counts {
  const replies = repliesIn(messages);
  const results = messages.filter((message) => message.role === "toolResult");
  return {
    turns: replies.length,
    inputTokens: replies.reduce((sum, { usage }) => sum + usage.input + usage.cacheRead + usage.cacheWrite, 0),
    outputTokens: replies.reduce((sum, { usage }) => sum + usage.output, 0),
    toolCalls: results.length,
    failedEdits: results.filter(({ toolName, isError }) => isError && ["edit", "write"].includes(toolName)).length,
  };
}
