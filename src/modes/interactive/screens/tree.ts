import { UserError } from "../../../base/errors.ts";
import { plural } from "../../../base/format.ts";
import { plainText } from "../../../base/plain-text.ts";
import { getKeybindings } from "../../../tui/input/keybindings.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { reportRestoration, returnPrompt } from "../commands/timeline.ts";
import {
  accent,
  dim,
  dotted,
  formatAge,
  formatCounts,
  formatPath,
  hanging,
  hint,
  listed,
  muted,
  oneLine,
} from "../format.ts";
import { drawMarkdown } from "../transcript/prose.ts";
import { askText } from "./dialog.ts";
import { choose, type Picker, pick, type Row } from "./picker.ts";
import { buildTree, filesBetween, layOut, pathTo, TREE_FILTERS, type TreeFilter, type TreeNode } from "./tree-model.ts";

const FILTER_KEYS = {
  "app.tree.filter.default": "default",
  "app.tree.filter.noTools": "no-tools",
  "app.tree.filter.userOnly": "user-only",
  "app.tree.filter.labeledOnly": "labeled-only",
  "app.tree.filter.all": "all",
} as const;

const FILTER_NAMES: Record<TreeFilter, string> = {
  default: "messages and tools",
  "no-tools": "messages",
  "user-only": "your prompts",
  "labeled-only": "labelled",
  all: "everything",
};

/** The whole session, to go to any point of it. */
export async function showTree(app: App): Promise<void> {
  const { entries, leafId } = await app.send({ type: "get_entries" });
  const nodes = buildTree(entries);
  if (![...nodes.values()].some(({ kind }) => kind !== "record"))
    throw new UserError("This session has no messages yet.");
  const leaf = nodes.get(leafId ?? "");
  const screen = new TreeScreen(app, nodes, leaf);
  let node = await screen.pick(leaf);
  while (node && screen.wantsLabel) {
    const label = (await askText(app, "Label", node.label?.text, "Leave it empty to remove the label."))?.trim();
    if (label !== undefined) {
      await app.send({ type: "set_label", entryId: node.entry.id, label: label || undefined });
      node.label = label ? { text: label, timestamp: new Date().toISOString() } : undefined;
    }
    node = await screen.pick(node);
  }
  if (node) await goTo(app, leaf, node);
}

class TreeScreen {
  /** The list closed so that its node can be labelled. */
  wantsLabel = false;
  readonly #app: App;
  readonly #nodes: Map<string, TreeNode>;
  readonly #branch: Set<TreeNode>;
  readonly #here: TreeNode | undefined;
  readonly #folded = new Set<TreeNode>();
  #filter: TreeFilter;
  #showsLabelTimes = false;

  constructor(app: App, nodes: Map<string, TreeNode>, leaf: TreeNode | undefined) {
    this.#app = app;
    this.#nodes = nodes;
    this.#branch = new Set(pathTo(leaf));
    this.#here = pathTo(leaf).find(({ kind }) => kind !== "record");
    this.#filter = app.settings.treeFilterMode;
  }

  pick(near: TreeNode | undefined): Promise<TreeNode | undefined> {
    this.wantsLabel = false;
    const [items, selected] = this.#rows("", near);
    return pick(this.#app, {
      title: "Tree",
      fullScreen: true,
      items,
      selected,
      row: (node) => this.#row(node),
      preview: drawPreview,
      aside: () => FILTER_NAMES[this.#filter],
      verb: "go there",
      hints: [
        hint("app.tree.filter.cycleForward", "filter"),
        hint("app.tree.editLabel", "label"),
        hint("app.tree.foldOrUp", "fold"),
        hint("app.message.copy", "copy"),
      ],
      onQuery: (query, picker) => picker.setItems(...this.#rows(query, picker.item)),
      onKey: (data, picker) => this.#handleKey(data, picker),
    });
  }

  /** The rows, and the one to select: `near` itself, or else the nearest one above it. */
  #rows(query: string, near: TreeNode | undefined): [TreeNode[], TreeNode | undefined] {
    const rows = layOut(this.#nodes.values(), this.#filter, query, this.#folded);
    const shown = new Set(rows);
    return [rows, pathTo(near).find((node) => shown.has(node))];
  }

  #handleKey(data: string, picker: Picker<TreeNode>): boolean {
    const keys = getKeybindings();
    const node = picker.item;
    const cycle = (by: number): void => {
      this.#filter = TREE_FILTERS.at((TREE_FILTERS.indexOf(this.#filter) + by) % TREE_FILTERS.length) ?? "default";
    };
    const actions = {
      "app.tree.filter.cycleForward": () => cycle(1),
      "app.tree.filter.cycleBackward": () => cycle(-1),
      "app.tree.foldOrUp": () => node && this.#folded.add(node),
      "app.tree.unfoldOrDown": () => node && this.#folded.delete(node),
      "app.tree.toggleLabelTimestamp": () => {
        this.#showsLabelTimes = !this.#showsLabelTimes;
      },
      "app.tree.editLabel": () => {
        this.wantsLabel = true;
        picker.close(node);
      },
      "app.message.copy": () =>
        this.#app.attempt(async () =>
          (await import("../../../tui/terminal/desktop.ts")).copyToClipboard(node?.text ?? ""),
        ),
    };
    const filter = keys.find(data, FILTER_KEYS);
    const action = keys.find(data, actions);
    // Within a search, a capital letter is a letter.
    if ((!filter && !action) || (picker.query && data.length === 1 && data >= " ")) return false;
    if (filter) this.#filter = FILTER_KEYS[filter] === this.#filter ? "default" : FILTER_KEYS[filter];
    else if (action) actions[action]();
    picker.setItems(...this.#rows(picker.query, node));
    return true;
  }

  #row(node: TreeNode): Row {
    const { kind, name, label, files } = node;
    const text = oneLine(node.text);
    const time = this.#showsLabelTimes && label ? ` ${formatAge(Date.parse(label.timestamp))}` : "";
    const tag = label ? theme.fg("warning", `[${oneLine(label.text)}${time}] `) : "";
    const said =
      kind === "prompt"
        ? `${accent("›")} ${tag}${text}`
        : `  ${tag}${kind === "reply" ? muted(text.replace(/\*\*|`/g, "")) : dim(`${oneLine(name)} ${text}`)}`;
    const changed = files.length > 0 && plural(new Set(files.map(({ path }) => path)).size, "file");
    return {
      label: theme.fg("borderMuted", node.guides) + (this.#branch.has(node) ? said : dim(said)),
      aside: dotted(this.#folded.has(node) && "folded", changed, node === this.#here && accent("you are here")),
    };
  }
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
async function goTo(app: App, leaf: TreeNode | undefined, node: TreeNode): Promise<void> {
  const target = node.kind === "prompt" ? node.parent : node;
  const kept = new Set(pathTo(target));
  const left = pathTo(leaf).filter((each) => !kept.has(each) && each.kind !== "record");
  if (left.length === 0 && target && pathTo(leaf).includes(target)) return app.say("You are already there.");

  const files = filesBetween(leaf, target);
  const names = listed(files.map((file) => formatPath(file)));
  const restoreFiles =
    files.length > 0 &&
    (await choose(
      app,
      `${plural(files.length, "file")} differed at that point`,
      [
        { value: true, label: "Restore them", description: "those that you changed since are kept" },
        { value: false, label: "Leave them", description: "only the conversation moves" },
      ],
      { intro: (width) => [...hanging(" ", muted(names), width), ""] },
    ));
  if (restoreFiles === undefined) return;

  const summary =
    left.length === 0 || app.settings.branchSummary.skipPrompt
      ? "none"
      : await choose(app, "Tell the model about the branch that you leave?", [
          { value: "none", label: "No" },
          { value: "plain", label: "Yes, in a summary" },
          { value: "guided", label: "Yes, and I say what matters" },
        ]);
  const customInstructions = summary === "guided" ? await askText(app, "What should the summary keep?") : "";
  if (summary === undefined || customInstructions === undefined) return;

  const result = await app.send({
    type: "navigate_tree",
    targetId: node.entry.id,
    summarize: summary !== "none",
    customInstructions: customInstructions || undefined,
    restoreFiles,
  });
  if (result.files) await reportRestoration(app, result.files);
  returnPrompt(app, result.editorText);
}
