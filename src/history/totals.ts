import type { Usage } from "../ai/messages.ts";
import type { SessionEntry } from "./entries.ts";

/** What a whole session holds and has cost, on every branch. */
export interface SessionTotals {
  userMessages: number;
  assistantMessages: number;
  toolCalls: number;
  toolResults: number;
  totalMessages: number;
  tokens: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number };
  /** US dollars. */
  cost: number;
}

const COUNTS = ["userMessages", "assistantMessages", "toolCalls", "toolResults", "totalMessages", "cost"] as const;
const TOKENS = ["input", "output", "cacheRead", "cacheWrite"] as const;

export function emptyTotals(): SessionTotals {
  const tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  return { userMessages: 0, assistantMessages: 0, toolCalls: 0, toolResults: 0, totalMessages: 0, tokens, cost: 0 };
}

export function countEntry(totals: SessionTotals, entry: SessionEntry): void {
  if (entry.type === "usage" || entry.type === "compaction" || entry.type === "branch_summary") {
    countUsage(totals, entry.usage);
  }
  if (entry.type !== "message" || entry.message.role === "system") return;
  const { message } = entry;
  totals.totalMessages++;
  if (message.role === "user") totals.userMessages++;
  if (message.role === "toolResult") totals.toolResults++;
  if (message.role === "assistant") {
    totals.assistantMessages++;
    for (const block of message.content) if (block.type === "toolCall") totals.toolCalls++;
  }
  if ("usage" in message) countUsage(totals, message.usage);
}

export function addTotals(totals: SessionTotals, more: SessionTotals): void {
  for (const key of COUNTS) totals[key] += amount(more[key]);
  countTokens(totals, more.tokens);
}

function countUsage(totals: SessionTotals, usage: Usage | undefined): void {
  countTokens(totals, usage);
  totals.cost += amount(usage?.cost?.total);
}

function countTokens({ tokens }: SessionTotals, more: Pick<Usage, (typeof TOKENS)[number]> | undefined): void {
  for (const key of TOKENS) {
    tokens[key] += amount(more?.[key]);
    tokens.total += amount(more?.[key]);
  }
}

/** Figures come from a file, where one bad value must not spoil a sum. */
export function amount(value: unknown): number {
  return typeof value === "number" && Number.isFinite(value) ? value : 0;
}
