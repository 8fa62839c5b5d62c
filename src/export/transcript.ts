import { textOf } from "../ai/messages.ts";
import { plural } from "../base/format.ts";
import type { SecretMasker } from "../base/secrets.ts";
import type { SessionEntry, SessionTreeNode } from "../history/entries.ts";
import type { SessionMessage } from "../history/messages.ts";
import { messageOfEntry } from "../history/projection.ts";
import type { ReadonlySessionManager } from "../history/session-view.ts";
import { countEntry, emptyTotals } from "../history/totals.ts";
import { excerpt, formatCost } from "./draw/format.ts";
import { ToolPairs } from "./draw/tool-view.ts";
import { redact } from "./redact.ts";

export type Step = { message: SessionMessage } | { note: string } | { branch: Thread };

/** A path through the session. Each other path that leaves it is a `branch` step at the place where it does. */
export interface Thread {
  title: string;
  steps: Step[];
  pairs: ToolPairs;
}

/** A session as a reader meets it, already redacted. */
export interface Transcript {
  title: string;
  /** Date, models, size and cost, each a few words. */
  facts: string[];
  thread: Thread;
}

export function transcriptOf(history: ReadonlySessionManager, masker: SecretMasker, isTree: boolean): Transcript {
  const current = history.getBranch();
  const currentIds = new Set(current.map((entry) => entry.id));
  const roots = history.getTree();
  const sizes = subtreeSizes(roots);

  /** The current branch runs straight down. Elsewhere the largest does, which keeps nesting shallow. */
  function follow(start: SessionTreeNode[], isCurrent: boolean): Thread {
    const steps: Step[] = [];
    for (let choices = start; choices.length > 0; ) {
      const next = isCurrent
        ? choices.find((node) => currentIds.has(node.entry.id))
        : choices.reduce((a, b) => ((sizes.get(a) ?? 0) > (sizes.get(b) ?? 0) ? a : b));
      const others = isTree ? choices.filter((node) => node !== next).map((node) => follow([node], false)) : [];
      for (const branch of others) if (branch.steps.length > 0) steps.push({ branch });
      if (next) steps.push(...redact(stepsOf(next), masker));
      choices = next?.children ?? [];
    }
    const messages = steps.flatMap((step) => ("message" in step ? step.message : []));
    return { title: titleOf(messages), steps, pairs: new ToolPairs(messages) };
  }

  const thread = follow(roots, true);
  const name = redact(history.getSessionName() ?? "", masker);
  const facts = redact(factsOf(history.getHeader().timestamp, isTree ? history.getEntries() : current), masker);
  if (masker.count > 0) facts.push(`${plural(masker.count, "secret")} masked`);
  return { title: excerpt(name, 120) || thread.title, facts, thread };
}

function subtreeSizes(roots: SessionTreeNode[]): Map<SessionTreeNode, number> {
  const nodes = [...roots];
  for (const node of nodes) for (const child of node.children) nodes.push(child);
  const sizes = new Map<SessionTreeNode, number>();
  for (const node of nodes.reverse()) {
    sizes.set(node, 1 + node.children.reduce((sum, child) => sum + (sizes.get(child) ?? 0), 0));
  }
  return sizes;
}

function stepsOf({ entry, label }: SessionTreeNode): Step[] {
  const message = messageOfEntry(entry);
  const wasOnScreen = message && (message.role !== "custom" || message.display);
  const steps: Step[] = wasOnScreen ? [{ message }] : [];
  if (entry.type === "model_change" && entry.parentId)
    steps.push({ note: `Model: ${entry.provider}/${entry.modelId}` });
  return label ? [...steps, { note: `Label: ${label}` }] : steps;
}

function titleOf(messages: SessionMessage[]): string {
  const first = messages.find((message) => message.role === "user") ?? messages.find((one) => one.role === "assistant");
  return (first && excerpt(textOf(first.content))) || "Untitled";
}

function factsOf(started: string, entries: SessionEntry[]): string[] {
  const totals = emptyTotals();
  const models = new Set<string>();
  for (const entry of entries) {
    countEntry(totals, entry);
    if (entry.type === "message" && entry.message.role === "assistant") models.add(entry.message.model);
  }
  return [
    typeof started === "string" ? started.slice(0, 10) : "",
    [...models].filter((model) => typeof model === "string").join(", "),
    plural(totals.userMessages, "prompt"),
    plural(totals.toolCalls, "tool call"),
    plural(totals.tokens.total, "token"),
    // A file cannot tell a free model from one whose price was unknown.
    totals.cost > 0 ? formatCost(totals.cost) : "",
  ].filter(Boolean);
}
