import { UserError } from "../../../base/errors.ts";
import { formatAge, plural } from "../../../base/format.ts";
import { plainText } from "../../../base/plain-text.ts";
import type { ResultOf } from "../../../protocol/results.ts";
import { copyToClipboard } from "../../../tui/terminal/desktop.ts";
import { theme } from "../../../tui/theme/current.ts";
import { accent, dim, dotted, formatCounts, formatPath, listed, muted, oneLine } from "../format.ts";
import { hanging } from "../lines.ts";
import { drawMarkdown } from "../transcript/prose.ts";
import { askText } from "./dialog.ts";
import { choose, type ListRow, type Picker, pick } from "./picker.ts";
import type { ScreenContext } from "./screen.ts";
import { buildTree, filesBetween, layOut, pathTo, TREE_FILTERS, type TreeFilter, type TreeNode } from "./tree-model.ts";

type Move = ResultOf<"navigate_tree">;

const FILTER_NAMES: Record<TreeFilter, string> = {
  default: "messages and tools",
  "no-tools": "messages",
  "user-only": "your prompts",
  "labeled-only": "labelled",
  all: "everything",
};

/** The whole session, to go to any point of it. Gives the result of the move, if there was one. */
export async function showTree(context: ScreenContext): Promise<Move | undefined> {
  const { entries, leafId } = await context.session.send({ type: "get_entries" });
  const nodes = buildTree(entries, context.session.state.callForms);
  if (![...nodes.values()].some(({ kind }) => kind !== "record"))
    throw new UserError("This session has no messages yet.");
  const leaf = nodes.get(leafId ?? "");
  const node = await new TreeScreen(context, nodes, leaf).pick();
  return node && goTo(context, leaf, node);
}

class TreeScreen {
  readonly #context: ScreenContext;
  readonly #nodes: Map<string, TreeNode>;
  readonly #branch: Set<TreeNode>;
  readonly #here: TreeNode | undefined;
  readonly #folded = new Set<TreeNode>();
  #filter: TreeFilter;
  #showsLabelTimes = false;

  constructor(context: ScreenContext, nodes: Map<string, TreeNode>, leaf: TreeNode | undefined) {
    this.#context = context;
    this.#nodes = nodes;
    this.#branch = new Set(pathTo(leaf));
    this.#here = pathTo(leaf).find(({ kind }) => kind !== "record");
    this.#filter = context.session.settings.treeFilterMode;
  }

  pick(): Promise<TreeNode | undefined> {
    const [items, selected] = this.#rows("", this.#here);
    const only = (filter: TreeFilter) => (picker: Picker<TreeNode>) =>
      this.#refresh(picker, filter === this.#filter ? "default" : filter);
    const cycle = (by: number) => (picker: Picker<TreeNode>) =>
      this.#refresh(picker, TREE_FILTERS.at((TREE_FILTERS.indexOf(this.#filter) + by) % TREE_FILTERS.length));
    const fold = (change: "add" | "delete") => (picker: Picker<TreeNode>) => {
      if (picker.item) this.#folded[change](picker.item);
      this.#refresh(picker);
    };
    const toggleLabelTimes = (): void => {
      this.#showsLabelTimes = !this.#showsLabelTimes;
    };
    return pick(this.#context.display, {
      title: "Tree",
      fullScreen: true,
      items,
      selected,
      row: (node) => this.#row(node),
      preview: drawPreview,
      aside: () => FILTER_NAMES[this.#filter],
      verb: "go there",
      onQuery: (picker) => this.#refresh(picker),
      keys: [
        ["app.tree.filter.default", only("default")],
        ["app.tree.filter.noTools", only("no-tools")],
        ["app.tree.filter.userOnly", only("user-only")],
        ["app.tree.filter.labeledOnly", only("labeled-only")],
        ["app.tree.filter.all", only("all")],
        ["app.tree.filter.cycleForward", cycle(1), "filter"],
        ["app.tree.filter.cycleBackward", cycle(-1)],
        ["app.tree.editLabel", (picker) => this.#label(picker), "label"],
        ["app.tree.toggleLabelTimestamp", toggleLabelTimes],
        ["app.tree.foldOrUp", fold("add"), "fold"],
        ["app.tree.unfoldOrDown", fold("delete")],
        ["app.message.copy", copy, "copy"],
      ],
    });
  }

  /** The rows, and the one to select: `near` itself, or else the nearest one above it. */
  #rows(query: string, near: TreeNode | undefined): [TreeNode[], TreeNode | undefined] {
    const rows = layOut(this.#nodes.values(), this.#filter, query, this.#folded);
    const shown = new Set(rows);
    return [rows, pathTo(near).find((node) => shown.has(node))];
  }

  #refresh(picker: Picker<TreeNode>, filter = this.#filter): void {
    this.#filter = filter;
    picker.setItems(...this.#rows(picker.query, picker.item));
  }

  async #label(picker: Picker<TreeNode>): Promise<void> {
    const { item: node, panel } = picker;
    if (!node) return;
    const about = "Leave it empty to remove the label.";
    const text = (await panel.makeWay(() => askText(this.#context.display, "Label", node.label?.text, about)))?.trim();
    if (text === undefined) return;
    await this.#context.session.send({ type: "set_label", entryId: node.entry.id, label: text || undefined });
    node.label = text ? { text, timestamp: new Date().toISOString() } : undefined;
    this.#refresh(picker);
  }

  #row(node: TreeNode): ListRow {
    const { kind, name, label, files } = node;
    const text = oneLine(node.text);
    const time = this.#showsLabelTimes && label ? ` ${formatAge(Date.parse(label.timestamp))}` : "";
    const tag = label ? theme.fg("warning", `[${oneLine(label.text)}${time}] `) : "";
    const said =
      kind === "prompt"
        ? `${accent("›")} ${tag}${text}`
        : `  ${tag}${kind === "reply" ? muted(text.replace(/\*\*|`/g, "")) : dim(`${oneLine(name)} ${text}`)}`;
    const changed = files.length > 0 && plural(files.length, "file");
    return {
      label: theme.fg("borderMuted", node.guides) + (this.#branch.has(node) ? said : dim(said)),
      aside: dotted(this.#folded.has(node) && "folded", changed, node === this.#here && accent("you are here")),
    };
  }
}

async function copy(picker: Picker<TreeNode>): Promise<void> {
  if (!picker.item?.text) return;
  await copyToClipboard(picker.item.text);
  picker.notice = muted("Copied.");
}

function drawPreview({ kind, text, files }: TreeNode, width: number): string[] {
  const changed = files.slice(0, 20).map((file) => `${formatPath(file.path)} ${formatCounts(file)}`.trimEnd());
  return [
    ...(changed.length > 0 ? hanging(dim(" changed "), changed.join(dim(", ")), width).slice(0, 2) : []),
    ...(kind === "reply"
      ? drawMarkdown(text.slice(0, 3000), width)
      : hanging(" ", plainText(text.slice(0, 3000)), width)),
  ];
}

/** Going to a prompt means going to just before it. */
async function goTo(
  { display, session }: ScreenContext,
  leaf: TreeNode | undefined,
  node: TreeNode,
): Promise<Move | undefined> {
  const target = node.kind === "prompt" ? node.parent : node;
  const kept = new Set(pathTo(target));
  const left = pathTo(leaf).filter((each) => !kept.has(each) && each.kind !== "record");
  if (left.length === 0 && target && pathTo(leaf).includes(target)) {
    display.say("You are already there.");
    return undefined;
  }

  const files = filesBetween(leaf, target);
  const names = listed(files.map((file) => formatPath(file)));
  const choices = [
    { value: true, label: "Restore them", description: "those that you changed since are kept" },
    { value: false, label: "Leave them", description: "only the conversation moves" },
  ];
  const restoreFiles =
    files.length > 0 &&
    (await choose(display, `${plural(files.length, "file")} differed at that point`, choices, names));
  if (restoreFiles === undefined) return undefined;

  const summary =
    left.length === 0 || session.settings.branchSummary.skipPrompt
      ? "none"
      : await choose(display, "Tell the model about the branch that you leave?", [
          { value: "none", label: "No" },
          { value: "plain", label: "Yes, in a summary" },
          { value: "guided", label: "Yes, and I say what matters" },
        ]);
  const customInstructions = summary === "guided" ? await askText(display, "What should the summary keep?") : "";
  if (summary === undefined || customInstructions === undefined) return undefined;

  return session.send({
    type: "navigate_tree",
    targetId: node.entry.id,
    summarize: summary !== "none",
    customInstructions: customInstructions || undefined,
    restoreFiles,
  });
}
