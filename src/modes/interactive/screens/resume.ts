import { UserError } from "../../../base/errors.ts";
import { formatAge, plural } from "../../../base/format.ts";
import { plainText } from "../../../base/plain-text.ts";
import { sleep } from "../../../base/sleep.ts";
import type { StoredSession } from "../../../protocol/results.ts";
import { theme } from "../../../tui/theme/current.ts";
import { accent, dim, dotted, formatPath, hint, muted, oneLine } from "../format.ts";
import { clip, hanging } from "../lines.ts";
import { askText } from "./dialog.ts";
import { choose, type Picker, pick } from "./picker.ts";
import type { ScreenContext } from "./screen.ts";

type SessionPicker = Picker<StoredSession>;

const MAX_SESSIONS = 300;
/** The newest are shown first, since the others may take a while to read. */
const FIRST_SESSIONS = 10;
/** What a title keeps when a snippet or a path follows it. */
const TITLE_WIDTH = 40;
/** A search waits this long for the next key. */
const SEARCH_DELAY_MS = 120;

export async function resume({ display, session }: ScreenContext, words: string): Promise<void> {
  const view = { all: false, namedOnly: false, oldestFirst: false, showsPaths: false };
  let latest = 0;

  const list = async (query: string, limit = MAX_SESSIONS): Promise<StoredSession[]> => {
    const request = { words: query.trim() || undefined, all: view.all, limit };
    const { sessions } = await session.send({ type: "list_sessions", ...request });
    const shown = sessions.filter(({ name }) => name || !view.namedOnly);
    return view.oldestFirst ? shown.toReversed() : shown;
  };
  /** Lists the sessions again, unless a later call has taken over. Without `selected`, the selection stays. */
  const refresh = async (
    picker: SessionPicker,
    { delayMs = 0, selected }: { delayMs?: number; selected?: string },
  ): Promise<void> => {
    const turn = ++latest;
    await sleep(delayMs);
    const sessions = turn === latest ? await list(picker.query) : [];
    const kept = sessions.find(({ path }) => path === (selected ?? picker.item?.path));
    if (turn === latest) picker.setItems(sessions, kept);
  };
  const toggle = (choice: keyof typeof view) => (picker: SessionPicker) => {
    view[choice] = !view[choice];
    return refresh(picker, { selected: "" });
  };

  const rename = async (picker: SessionPicker): Promise<void> => {
    const { item, panel } = picker;
    if (!item) return;
    const name = await panel.makeWay(() => askText(display, "Name the session", item.name, describe(item)));
    if (name === undefined) return;
    await session.send({ type: "rename_session", sessionPath: item.path, name: name.trim() });
    await refresh(picker, {});
  };
  const remove = async (picker: SessionPicker): Promise<void> => {
    const { item, shown, panel } = picker;
    if (!item) return;
    if (item.path === session.state.sessionFile) throw new UserError("This session is open. Go to another one first.");
    const choices = [
      { value: false, label: "Keep it" },
      { value: true, label: "Delete it", description: "this cannot be undone" },
    ];
    if (!(await panel.makeWay(() => choose(display, "Delete the session?", choices, describe(item))))) return;
    await session.send({ type: "delete_session", sessionPath: item.path });
    await refresh(picker, { selected: (shown[shown.indexOf(item) + 1] ?? shown.at(-2))?.path });
  };

  const chosen = await pick(display, {
    title: "Resume",
    fullScreen: true,
    items: await display.status.during("reading sessions", list(words, FIRST_SESSIONS)),
    query: words,
    aside: () =>
      dotted(view.all ? "all folders" : "this folder", view.namedOnly && "named", view.oldestFirst && "oldest first"),
    empty: `No sessions. ${hint("tui.input.tab", "looks in other folders")}.`,
    row: (each) => {
      const title = each.name ? accent(oneLine(each.name)) : oneLine(each.firstMessage) || dim("no prompt");
      const extra = view.showsPaths ? formatPath(each.path) : oneLine(each.snippet ?? "");
      const when = each.id === session.state.sessionId ? "this one" : formatAge(each.modified);
      return { label: extra ? `${clip(title, TITLE_WIDTH)}  ${dim(extra)}` : title, aside: when };
    },
    preview: drawPreview,
    verb: "open",
    onQuery: (picker) => refresh(picker, { delayMs: SEARCH_DELAY_MS, selected: "" }),
    onOpen: (picker) => refresh(picker, { delayMs: SEARCH_DELAY_MS }),
    keys: [
      ["tui.input.tab", toggle("all"), "all folders"],
      ["app.session.toggleNamedFilter", toggle("namedOnly"), "named"],
      ["app.session.toggleSort", toggle("oldestFirst"), "order"],
      ["app.session.togglePath", toggle("showsPaths")],
      ["app.session.rename", rename, "rename"],
      ["app.session.delete", remove, "delete"],
      ["app.session.deleteNoninvasive", (picker) => picker.query === "" && remove(picker)],
    ],
  });
  latest++;
  if (chosen) await session.send({ type: "switch_session", sessionPath: chosen.path });
}

function describe({ name, firstMessage, messageCount, modified }: StoredSession): string {
  return dotted(
    clip(oneLine(name || firstMessage), 2 * TITLE_WIDTH),
    plural(messageCount, "message"),
    formatAge(modified),
  );
}

/** The list has shown how the session began, so this shows how it ended. */
function drawPreview(session: StoredSession, width: number): string[] {
  const { id, cwd, name, messageCount, firstMessage, snippet, lastPrompt, lastReply = "" } = session;
  const facts = dim(dotted(formatPath(cwd), plural(messageCount, "message"), oneLine(id)));
  const prompts = [name && firstMessage, lastPrompt].map((text) => oneLine(text ?? "")).filter(Boolean);
  return [
    ` ${name ? `${theme.bold(oneLine(name))}  ` : ""}${facts}`,
    ...(snippet ? hanging(dim(" found: "), oneLine(snippet), width) : []),
    ...[...new Set(prompts)].map((text) => accent(" › ") + text),
    ...hanging("   ", muted(plainText(lastReply).replace(/\n\s*\n/g, "\n")), width),
  ];
}
