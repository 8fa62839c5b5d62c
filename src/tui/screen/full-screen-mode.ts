import { stripTerminalSequences } from "../ansi.ts";
import { type Component, dispatchMouseEvent, type MouseTarget } from "../component.ts";
import { ScrollView, type ScrollViewScrollbar } from "../components/scroll-view.ts";
import { getKeybindings } from "../input/keybindings.ts";
import { parseMouse, type TuiMouseEvent } from "../input/mouse.ts";
import { painter } from "../theme/component-themes.ts";
import type { ScreenMode, TUI } from "../tui.ts";
import { visibleWidth } from "../width.ts";
import { sliceByColumn, wrapTextWithAnsi } from "../wrap.ts";
import { fitToHeight } from "./screen.ts";
import { type Cell, TextSelection } from "./text-selection.ts";

export interface FullScreenOptions {
  scrollbar: ScrollViewScrollbar;
  /** How far one notch of the wheel scrolls. With Alt it is five times as far. */
  wheelLines: number;
  copyOnSelect: boolean;
  /** Whether the printed lines are left in the terminal's scrollback afterwards. */
  keepsLines: boolean;
  copy(text: string): void;
  /** The row that says how many lines are out of sight below. */
  drawMore(count: number, width: number): string;
}

const DOUBLE_CLICK_MS = 400;

/** A printed line, and the width of the window for which it was laid out. */
type Printed = { line: string; columns: number };

/** A line that was spread across a wider window gives up its padding. Any other is wrapped under its indent. */
function rewrap({ line, columns }: Printed, width: number): string[] {
  const excess = visibleWidth(line) - width;
  if (excess <= 0 && !line.includes("\n")) return [line];
  const wasSpread = excess > 0 && [columns - 1, columns].includes(width + excess);
  const padding = wasSpread && [...line.matchAll(/ +|─+/g)].findLast(([run]) => run.length > excess + 1);
  if (padding) return [line.slice(0, padding.index) + line.slice(padding.index + excess)];
  const indent = " ".repeat(Math.min(stripTerminalSequences(line).search(/[^ ]|$/), width / 2));
  const rest = indent ? sliceByColumn(line, indent.length, Number.POSITIVE_INFINITY) : line;
  return wrapTextWithAnsi(rest, width - indent.length).map((row) => indent + row);
}

/** The printed lines, wrapped for the width that they were last asked for. */
class PrintedLines implements Component {
  readonly lines: Printed[] = [];
  /** `starts` has the first row of each line. */
  wrapped = { width: 0, starts: [] as number[], rows: [] as string[] };

  invalidate(): void {}

  render(width: number): readonly string[] {
    if (this.wrapped.width !== width) this.wrapped = { width, starts: [], rows: [] };
    const { rows, starts } = this.wrapped;
    for (const line of this.lines.slice(starts.length)) {
      starts.push(rows.length);
      for (const row of rewrap(line, width)) rows.push(row);
    }
    return rows;
  }
}

/** Keeps the live region at the foot of the alternate screen, and scrolls and selects the printed lines above it. */
export class FullScreenMode implements ScreenMode {
  readonly keepsLines: boolean;
  readonly #tui: TUI;
  readonly #options: FullScreenOptions;
  readonly #printed = new PrintedLines();
  readonly #scroll: ScrollView;
  /** The last frame: the printed rows, the part of the live region that fits, and the blank rows above both. */
  #shown = { rows: [] as readonly string[], live: [] as readonly string[], liveHeight: 0, gap: 0 };
  #selection: TextSelection | undefined;
  #press: { cell: Cell; at: number; count: number; isOurs: boolean; hasMoved: boolean } | undefined;
  #captor: MouseTarget | undefined;

  constructor(tui: TUI, options: FullScreenOptions) {
    this.#tui = tui;
    this.#options = options;
    this.keepsLines = options.keepsLines;
    const styles = { scrollbarTrackStyle: painter("borderMuted"), scrollbarThumbStyle: painter("muted") };
    this.#scroll = new ScrollView(this.#printed, { follow: "end", scrollbar: options.scrollbar, ...styles });
  }

  print(lines: readonly string[]): void {
    for (const line of lines) this.#printed.lines.push({ line, columns: this.#tui.terminal.columns });
  }

  scrollToEnd(): void {
    this.#scroll.scrollToEnd();
  }

  frame(wholeLive: readonly string[]): string[] {
    const { columns, rows: height } = this.#tui.terminal;
    const scroll = this.#scroll;
    const { starts, rows: before } = this.#printed.wrapped;
    const { scrollTop } = scroll;
    const rows = this.#printed.render(scroll.getContentWidth(columns));
    // A live region that has filled the screen leaves room for what the user scrolls back to.
    const live = fitToHeight(wholeLive, scroll.isFollowingEnd ? height : Math.ceil(height / 2));
    scroll.updateLayout(rows.length, height - live.length, () => this.#tui.requestRender());
    if (rows !== before) {
      this.#selection = undefined;
      const topLine = starts.findLastIndex((row) => row <= scrollTop);
      if (!scroll.isFollowingEnd) scroll.scrollTo(this.#printed.wrapped.starts[topLine] ?? 0);
    }
    const lines = [...scroll.render(columns), ...live];
    const lastRow = scroll.viewportHeight - 1;
    const below = rows.length - scroll.scrollTop - lastRow + wholeLive.length - live.length;
    if (!scroll.isFollowingEnd && below > 1 && lastRow >= 0) lines[lastRow] = this.#options.drawMore(below, columns);
    this.#shown = { rows, live, liveHeight: wholeLive.length, gap: height - lines.length };
    return [...Array<string>(this.#shown.gap).fill(""), ...lines].map(
      (line, y) => this.#selection?.highlight(line, this.#rowAt(y)) ?? line,
    );
  }

  handleKey(data: string): boolean {
    const scroll = this.#scroll;
    const page = Math.max(1, scroll.viewportHeight - 1);
    const distances = {
      "tui.altScreen.pageUp": -page,
      "tui.altScreen.pageDown": page,
      "tui.altScreen.halfPageUp": -Math.ceil(page / 2),
      "tui.altScreen.halfPageDown": Math.ceil(page / 2),
      "tui.altScreen.lineUp": -1,
      "tui.altScreen.lineDown": 1,
      "tui.altScreen.top": Number.NEGATIVE_INFINITY,
      "tui.altScreen.bottom": Number.POSITIVE_INFINITY,
    };
    const keys = getKeybindings();
    const action = keys.find(data, distances);
    const copies = this.#selection && !this.#options.copyOnSelect && keys.matches(data, "app.message.copy");
    if (action) scroll.scrollBy(distances[action]);
    else if (copies) this.#copy();
    else {
      this.#selection = undefined;
      if (keys.matches(data, "tui.input.submit")) scroll.scrollToEnd();
      return false;
    }
    return true;
  }

  handleMouse(data: string): boolean {
    const event = parseMouse(data, this.#tui.terminal.columns, this.#tui.terminal.rows);
    if (!event) return false;
    if (event.type === "wheel") {
      const wheelDelta = (event.wheelDelta ?? 0) * this.#options.wheelLines * (event.alt ? 5 : 1);
      if (!this.#offer({ ...event, wheelDelta })) this.#scroll.scrollBy(wheelDelta);
    } else if (event.type === "press") this.#begin(event);
    else if (event.type === "release") this.#end(event);
    else if (!this.#offer(event)) this.#extend(event);
    if (event.type === "drag" && this.#press) this.#press.hasMoved = true;
    return true;
  }

  #begin(event: TuiMouseEvent): void {
    const cell = { row: this.#rowAt(event.y), column: event.x };
    const { row } = cell;
    const last = this.#press;
    const isRepeat =
      last?.cell.row === row && last.cell.column === cell.column && Date.now() - last.at < DOUBLE_CLICK_MS;
    const count = isRepeat ? last.count + 1 : 1;
    this.#captor = undefined;
    const isOurs = !this.#offer(event) && event.button === "left";
    this.#press = { cell, at: Date.now(), count, isOurs, hasMoved: false };
    if (!isOurs || count === 1) this.#selection = undefined;
    else if (count === 2) this.#selection = TextSelection.ofWord(cell, this.#lineAt(row));
    else this.#selection = new TextSelection({ row, column: 0 }, { row, column: event.width });
  }

  #extend({ type, x, y }: TuiMouseEvent): void {
    if (type !== "drag" || !this.#press?.isOurs) return;
    // Dragging past an edge of the printed lines brings more of them into view.
    const isBelow = y >= this.#scroll.viewportHeight && !this.#scroll.isFollowingEnd;
    if (y === 0 || isBelow) this.#scroll.scrollBy(isBelow ? 1 : -1);
    const row = this.#rowAt(isBelow ? this.#scroll.viewportHeight - 1 : y);
    this.#selection = new TextSelection(this.#press.cell, { row, column: x });
  }

  #end(event: TuiMouseEvent): void {
    this.#offer(event);
    const isClick = this.#press && !this.#press.hasMoved;
    if (isClick && this.#offer({ ...event, type: "click", clickCount: this.#press?.count }))
      this.#selection = undefined;
    this.#captor = undefined;
    if (this.#options.copyOnSelect && this.#press?.isOurs) this.#copy();
  }

  /** Gives the event to the component that has captured the mouse, or else to the one under it. */
  #offer(event: TuiMouseEvent): boolean {
    const { liveHeight } = this.#shown;
    const live = {
      component: this.#tui,
      originX: 0,
      originY: event.height - liveHeight,
      width: event.width,
      height: liveHeight,
    };
    const overlay = this.#tui.overlayAt(event.x, event.y);
    const isOnLive = event.y >= event.height - this.#shown.live.length;
    const target = this.#captor ?? overlay ?? (isOnLive ? live : undefined);
    if (!target) return false;
    const { component, originX, originY, width, height } = target;
    const result = dispatchMouseEvent(component, {
      ...event,
      x: event.x - originX,
      y: event.y - originY,
      width,
      height,
    });
    if (result?.capture) this.#captor = result.target;
    if (result?.focus) this.#tui.setFocus(target === overlay ? component : result.target.component);
    return result !== undefined;
  }

  #copy(): void {
    const text = this.#selection?.text((row) => this.#lineAt(row));
    if (text?.trim()) this.#options.copy(text);
  }

  /** Rows are counted through all printed lines and on through the live region, so a selection scrolls with its text. */
  #rowAt(y: number): number {
    const { rows, gap } = this.#shown;
    const { scrollTop, viewportHeight } = this.#scroll;
    return y < viewportHeight ? scrollTop + y - gap : rows.length + y - viewportHeight;
  }

  #lineAt(row: number): string {
    const { rows, live } = this.#shown;
    return rows[row] ?? live[row - rows.length] ?? "";
  }
}
