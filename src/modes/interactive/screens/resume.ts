import { plural } from "../../../base/format.ts";
import { plainText } from "../../../base/plain-text.ts";
import type { StoredSession } from "../../../protocol/results.ts";
import { getKeybindings } from "../../../tui/input/keybindings.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { accent, clip, dim, dotted, formatAge, formatPath, hanging, hint, muted, oneLine } from "../format.ts";
import { type Picker, pick } from "./picker.ts";

const MAX_SESSIONS = 300;
/** What a title keeps when a snippet or a path follows it. */
const TITLE_WIDTH = 40;
/** A search waits this long for the next key. */
const SEARCH_DELAY_MS = 120;

export async function resume(app: App, words: string): Promise<void> {
  const view = { all: false, namedOnly: false, newestFirst: false, showsPaths: false };
  let latest = 0;
  let timer: NodeJS.Timeout | undefined;

  const list = async (query: string): Promise<StoredSession[]> => {
    const request = { words: query.trim() || undefined, all: view.all, limit: MAX_SESSIONS };
    const { sessions } = await app.send({ type: "list_sessions", ...request });
    const shown = sessions.filter(({ name }) => name || !view.namedOnly);
    return view.newestFirst ? shown.toSorted((a, b) => b.modified - a.modified) : shown;
  };
  const refresh = (picker: Picker<StoredSession>): void =>
    app.attempt(async () => {
      const turn = ++latest;
      const sessions = await list(picker.query);
      if (turn === latest) picker.setItems(sessions);
    });
  const toggles = {
    "tui.input.tab": "all",
    "app.session.toggleNamedFilter": "namedOnly",
    "app.session.toggleSort": "newestFirst",
    "app.session.togglePath": "showsPaths",
  } as const;

  const session = await pick(app, {
    title: "Resume",
    fullScreen: true,
    items: await app.status.during("reading sessions", list(words)),
    query: words,
    aside: () =>
      dotted(view.all ? "all folders" : "this folder", view.namedOnly && "named", view.newestFirst && "newest first"),
    empty: `No sessions. ${hint("tui.input.tab", "looks in other folders")}.`,
    row: (each) => {
      const title = each.name ? accent(oneLine(each.name)) : oneLine(each.firstMessage) || dim("no prompt");
      const extra = view.showsPaths ? formatPath(each.path) : oneLine(each.snippet ?? "");
      const when = each.id === app.state.sessionId ? "this one" : formatAge(each.modified);
      return { label: extra ? `${clip(title, TITLE_WIDTH)}  ${dim(extra)}` : title, aside: when };
    },
    preview: drawPreview,
    verb: "open",
    hints: [
      hint("tui.input.tab", "all folders"),
      hint("app.session.toggleNamedFilter", "named"),
      hint("app.session.toggleSort", "order"),
    ],
    onQuery(_query, picker) {
      clearTimeout(timer);
      timer = setTimeout(() => refresh(picker), SEARCH_DELAY_MS);
    },
    onKey(data, picker) {
      const action = getKeybindings().find(data, toggles);
      if (!action) return false;
      view[toggles[action]] = !view[toggles[action]];
      refresh(picker);
      return true;
    },
  });
  clearTimeout(timer);
  if (session) await app.send({ type: "switch_session", sessionPath: session.path });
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
