import type { Component } from "../../../tui/component.ts";
import { Pager, type PagerOptions } from "../../../tui/components/pager.ts";
import { renderRule } from "../../../tui/editor/rule.ts";
import type { Keybinding } from "../../../tui/input/actions.ts";
import { getKeybindings } from "../../../tui/input/keybindings.ts";
import { painter } from "../../../tui/theme/component-themes.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { dim, dotted, hanging } from "../format.ts";

export interface Placement {
  /** On the alternate screen rather than in the editor's place. */
  fullScreen?: boolean;
  /** Takes it down without a result. */
  signal?: AbortSignal;
}

/** The pager's own key for each action that can be bound. */
const PAGER_KEYS = {
  "tui.altScreen.pageUp": "b",
  "tui.altScreen.pageDown": "f",
  "tui.altScreen.halfPageUp": "u",
  "tui.altScreen.halfPageDown": "d",
  "tui.altScreen.lineUp": "k",
  "tui.altScreen.lineDown": "j",
  "tui.altScreen.search": "/",
  "tui.altScreen.searchNext": "n",
  "tui.altScreen.searchPrevious": "N",
  "tui.altScreen.top": "g",
  "tui.altScreen.bottom": "G",
} satisfies Partial<Record<Keybinding, string>>;

/** Gives a component the keys until it closes, with a result or without. */
export function present<Result>(
  app: App,
  create: (close: (result?: Result) => void) => Component,
  { fullScreen, signal }: Placement = {},
): Promise<Result | undefined> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve(undefined);
    const close = (result?: Result): void => {
      hide();
      resolve(result);
    };
    const component = create(close);
    const hide = fullScreen ? app.tui.showFullScreen(component) : app.stage.open(component);
    signal?.addEventListener("abort", () => close());
  });
}

/** Shows long content on the alternate screen. `onKey` returns whether it used the key. */
export function page(
  app: App,
  content: (width: number) => readonly string[],
  options: Omit<PagerOptions, "onClose" | "onKey"> & { onKey?(data: string, pager: Pager, close: () => void): boolean },
): Promise<undefined> {
  const create = (close: () => void): Pager => {
    const pager: Pager = new Pager(app.tui, content, {
      ...options,
      onClose: close,
      onKey(data) {
        const action = getKeybindings().find(data, PAGER_KEYS);
        if (!action || data === PAGER_KEYS[action]) return options.onKey?.(data, pager, close) ?? false;
        pager.handleInput(PAGER_KEYS[action]);
        return true;
      },
    });
    return pager;
  };
  return present<undefined>(app, create, { fullScreen: true });
}

/** Scrolls to the next or the previous of some lines, which are in order. */
export function jump(pager: Pager, lines: readonly number[], direction: 1 | -1): true {
  const target = direction > 0 ? lines.find((line) => line > pager.top) : lines.findLast((line) => line < pager.top);
  pager.top = target ?? (direction > 0 ? pager.top : 0);
  return true;
}

export function topRule(title: string, width: number, aside = ""): string {
  return renderRule(width, painter("borderMuted"), theme.bold(title), aside && dim(aside));
}

export function bottomRule(width: number): string {
  return renderRule(width, painter("borderMuted"), "", "");
}

/** Lines wrap between hints, never within one. */
export function drawHints(hints: readonly (string | false | undefined)[], width: number): string[] {
  const text = dotted(...hints).replace(/(?<!·) /g, "\u00a0");
  return hanging(" ", text, width).map((line) => dim(line.replaceAll("\u00a0", " ").replace(/ ·$/, "")));
}
