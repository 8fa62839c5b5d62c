// A session's entries as the rows of a tree. A session can be far deeper than the call stack, so nothing recurses.
import { textOf, toolCallsOf } from "../../../ai/messages.ts";
import { type CallForms, describeCall } from "../../../base/call-forms.ts";
import { fieldsOf, isRecord } from "../../../base/schema.ts";
import type { Settings } from "../../../config/settings-schema.ts";
import type { SessionEntry } from "../../../history/entries.ts";
import type { FileChange } from "../../../protocol/changes.ts";
import { CHANGES_ENTRY } from "../../../protocol/changes.ts";

export type TreeFilter = Settings["treeFilterMode"];

export interface TreeNode {
  entry: SessionEntry;
  parent: TreeNode | undefined;
  kind: "prompt" | "reply" | "tool" | "note" | "record";
  /** Who speaks, or what it is. */
  name: string;
  text: string;
  label?: { text: string; timestamp: string };
  /** The prompt that it follows, which holds the files that its run changed. */
  prompt?: TreeNode;
  files: FileChange[];
  /** The lines that join it to the rows above. */
  guides: string;
}

/** Deeper forks are not indented any further. */
const MAX_GUIDES = 24;

const FILTERS: Record<TreeFilter, (node: TreeNode) => boolean> = {
  default: ({ kind }) => kind !== "record",
  "no-tools": ({ kind }) => kind !== "record" && kind !== "tool",
  "user-only": ({ kind }) => kind === "prompt",
  "labeled-only": ({ label }) => label !== undefined,
  all: () => true,
};
export const TREE_FILTERS = Object.keys(FILTERS) as TreeFilter[];

function describe(
  entry: SessionEntry,
  subjects: Map<string, string>,
  forms?: CallForms,
): Pick<TreeNode, "kind" | "name" | "text"> {
  if (entry.type === "compaction" || entry.type === "branch_summary")
    return { kind: "note", name: "summary", text: entry.summary };
  if (entry.type === "custom_message")
    return { kind: entry.display ? "note" : "record", name: entry.customType, text: textOf(entry.content) };
  if (entry.type === "model_change") return { kind: "record", name: "model", text: entry.modelId };
  if (entry.type !== "message")
    return { kind: "record", name: entry.type, text: "customType" in entry ? entry.customType : "" };
  const { message } = entry;
  switch (message.role) {
    case "user":
      return { kind: "prompt", name: "you", text: textOf(message.content) };
    case "assistant": {
      for (const call of toolCallsOf(message)) {
        const args = fieldsOf(call.arguments);
        const { subject, path } = describeCall(call.name, args, forms);
        subjects.set(
          call.id,
          subject || path || (Object.values(args).find((value) => typeof value === "string") ?? ""),
        );
      }
      const text = textOf(message.content).trim() || (message.errorMessage ?? "");
      return { kind: text ? "reply" : "record", name: "model", text };
    }
    case "toolResult":
      return { kind: "tool", name: message.toolName, text: subjects.get(message.toolCallId) ?? "" };
    case "bashExecution":
      return { kind: "tool", name: "you ran", text: message.command };
    default:
      return { kind: "record", name: message.role, text: "" };
  }
}

function changesIn(entry: SessionEntry): FileChange[] {
  const data = entry.type === "custom" && entry.customType === CHANGES_ENTRY ? entry.data : undefined;
  return isRecord(data) && Array.isArray(data.files) ? data.files : [];
}

/** `entries` are in file order, in which a parent comes before its children. */
export function buildTree(entries: readonly SessionEntry[], forms?: CallForms): Map<string, TreeNode> {
  const nodes = new Map<string, TreeNode>();
  const subjects = new Map<string, string>();
  for (const entry of entries) {
    const parent = nodes.get(entry.parentId ?? "");
    const node: TreeNode = { entry, parent, ...describe(entry, subjects, forms), files: [], guides: "" };
    node.prompt = node.kind === "prompt" ? node : parent?.prompt;
    const changes = changesIn(entry);
    if (node.prompt && changes.length > 0)
      node.prompt.files = [...new Map([...node.prompt.files, ...changes].map((file) => [file.path, file])).values()];
    nodes.set(entry.id, node);
    const target = entry.type === "label" ? nodes.get(entry.targetId) : undefined;
    if (target && entry.type === "label")
      target.label = entry.label ? { text: entry.label, timestamp: entry.timestamp } : undefined;
  }
  return nodes;
}

/** The node and all above it, nearest first. */
export function pathTo(node: TreeNode | undefined): TreeNode[] {
  const path: TreeNode[] = [];
  for (let at = node; at; at = at.parent) path.push(at);
  return path;
}

/** The files that differ between two places, as far as runs changed them. */
export function filesBetween(from: TreeNode | undefined, to: TreeNode | undefined): string[] {
  const [here, there] = [new Set(pathTo(from)), new Set(pathTo(to))];
  const apart = [...here, ...there].filter((node) => here.has(node) !== there.has(node));
  return [...new Set(apart.flatMap(({ files }) => files.map(({ path }) => path)))];
}

/** The rows to show, in order and with their guides. Only a fork indents, so a long line of turns stays at the edge. */
export function layOut(
  nodes: Iterable<TreeNode>,
  filter: TreeFilter,
  query: string,
  folded: Set<TreeNode>,
): TreeNode[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (node: TreeNode): boolean => {
    const text = words.length > 0 ? `${node.label?.text ?? ""} ${node.name} ${node.text}`.toLowerCase() : "";
    return words.every((word) => text.includes(word));
  };
  const nearestShown = new Map<TreeNode | undefined, TreeNode | undefined>();
  const children = new Map<TreeNode | undefined, TreeNode[]>();
  for (const node of nodes) {
    const above = nearestShown.get(node.parent);
    const isShown = FILTERS[filter](node) && matches(node);
    nearestShown.set(node, isShown ? node : above);
    if (isShown && !children.get(above)?.push(node)) children.set(above, [node]);
  }

  const rows: TreeNode[] = [];
  const stack: { node: TreeNode | undefined; below: string }[] = [{ node: undefined, below: "" }];
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { node, below } = top;
    if (node) rows.push(node);
    const next = node && folded.has(node) && words.length === 0 ? [] : (children.get(node) ?? []);
    for (const [place, child] of next.toReversed().entries()) {
      const [joint, line] = next.length === 1 ? ["", ""] : place === 0 ? ["└ ", "  "] : ["├ ", "│ "];
      child.guides = below + joint;
      stack.push({ node: child, below: (below + line).slice(-MAX_GUIDES) });
    }
  }
  return rows;
}
