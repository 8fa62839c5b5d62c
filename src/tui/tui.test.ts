import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { TestTerminal } from "../../test/support/terminal.ts";
import { CURSOR_MARKER } from "./component.ts";
import { Pager } from "./components/pager.ts";
import { TUI } from "./tui.ts";

function view(lines) {
  return {
    lines,
    keys: [],
    focused: false,
    invalidate() {},
    render(width) {
      return this.lines.map((line) => (line === "RULE" ? "─".repeat(width) : line));
    },
    handleInput(data) {
      this.keys.push(data);
    },
  };
}

function open(lines, columns = 20, rows = 8) {
  const terminal = new TestTerminal(columns, rows);
  const tui = new TUI(terminal);
  const live = view(lines);
  tui.addChild(live);
  tui.setFocus(live);
  tui.start();
  tui.renderNow();
  return { terminal, tui, live };
}

/** Every cell with its looks, so that a leaked style shows as a difference. */
async function cells(terminal) {
  const count = (await terminal.lines()).length;
  return Array.from({ length: count }, (_, y) => {
    const line = terminal.emulator.buffer.active.getLine(y);
    const row = Array.from({ length: terminal.columns }, (_, x) => line.getCell(x));
    return row
      .map((cell) => `${cell.getChars() || " "}${cell.getFgColor()}${cell.getBgColor()}${cell.isBold()}`)
      .join();
  });
}

const numbered = (count) => Array.from({ length: count }, (_, n) => `line ${n}`);
const PROMPT = ["RULE", `> hi${CURSOR_MARKER}`, "RULE", "footer"];

afterEach(() => vi.useRealTimers());

test("drawing frame after frame equals drawing the last one afresh", async () => {
  const piece = fc.constantFrom(
    "a",
    "long words ",
    "漢字",
    "\t",
    "\x1b[1m",
    "\x1b[41m",
    "\x1b[0m",
    "─".repeat(20),
    CURSOR_MARKER,
  );
  const lines = (maxLength) =>
    fc.array(
      fc.array(piece, { maxLength: 4 }).map((parts) => parts.join("")),
      { maxLength },
    );
  const step = fc.record({ printed: fc.oneof(fc.constant([]), lines(10)), live: lines(12), pager: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 8 }), async (steps) => {
      const stepwise = open([]);
      for (const { printed, live, pager } of steps) {
        const close = pager ? stepwise.tui.showFullScreen(view(live)) : undefined;
        stepwise.tui.print(printed);
        stepwise.live.lines = live;
        stepwise.tui.renderNow();
        close?.();
      }
      stepwise.tui.renderNow();
      const fresh = open([]);
      fresh.tui.print(steps.flatMap(({ printed }) => printed));
      fresh.live.lines = steps.at(-1).live;
      fresh.tui.renderNow();
      expect(await cells(stepwise.terminal)).toEqual(await cells(fresh.terminal));
      const caret = ({ emulator: { buffer } }) => [buffer.active.baseY + buffer.active.cursorY, buffer.active.cursorX];
      expect(caret(stepwise.terminal)).toEqual(caret(fresh.terminal));
    }),
  );
});

test("only changed lines are written, in one synchronised update", async () => {
  const { terminal, tui, live } = open(["first", `second${CURSOR_MARKER}`, "third"]);
  terminal.written = "";
  tui.renderNow();
  expect(terminal.written).toBe("");
  live.lines = ["first", `漢${CURSOR_MARKER}字`, "third"];
  tui.renderNow();
  expect(terminal.written).toMatch(/^\x1b\[\?2026h.*漢字.*\x1b\[\?2026l$/s);
  expect(terminal.written).not.toMatch(/first|third/);
  expect(await terminal.cursor()).toEqual({ row: 1, column: 2 });
});

test("a live region taller than the screen shows its caret and adds nothing to the scrollback", async () => {
  const { terminal } = open([`top${CURSOR_MARKER}`, ...numbered(30)]);
  expect(await terminal.lines()).toEqual(["top", ...numbered(7)]);
});

test("control codes other than styles and links never reach the terminal", async () => {
  const hostile = "a\x1b]2;title\x07b\x1b[2Jc\x1b_Ga=d\x1b\\d\x07\re\x9b\x1b[>4;2m\x1b]52;c;";
  const { terminal, tui } = open([hostile]);
  tui.print([hostile]);
  tui.renderNow();
  expect(await terminal.lines()).toEqual(["abcde]52;c;", "abcde]52;c;"]);
  expect(terminal.written).not.toMatch(/title|2J|\x1b[_\]]|\x07|\x9b|>4/);
});

test("stopping leaves the printed lines and removes the live region", async () => {
  const { terminal, tui } = open(PROMPT);
  tui.showFullScreen(view(["pager"]));
  tui.renderNow();
  tui.print(["last words"]);
  tui.stop();
  expect(await terminal.lines()).toEqual(["last words"]);
  expect(await terminal.cursor()).toEqual({ row: 1, column: 0 });
});

test("requests share frames, a key is drawn at once, and no timer runs when idle", async () => {
  vi.useFakeTimers();
  const { terminal, tui } = open(PROMPT);
  let frames = 0;
  tui.beforeRender = () => frames++;
  for (let ms = 0; ms < 990; ms++) {
    tui.requestRender();
    vi.advanceTimersByTime(1);
  }
  expect(frames).toBe(30);
  terminal.press("a", "b");
  await Promise.resolve();
  expect(frames).toBe(31);
  expect(vi.getTimerCount()).toBe(0);
});

test("listeners may replace or consume input, and key releases are dropped", () => {
  const { terminal, tui, live } = open(PROMPT);
  const remove = tui.addInputListener((data) => ({ a: { data: "A" }, b: { consume: true } })[data]);
  terminal.press("a", "b", "c", "\x1b[99;1:3u");
  remove();
  terminal.press("b");
  expect(live.keys).toEqual(["A", "c", "b"]);
});

describe("resizing", () => {
  test("no sequence of sizes loses or repeats a printed line", async () => {
    const step = fc.record({
      columns: fc.integer({ min: 10, max: 60 }),
      rows: fc.integer({ min: 4, max: 20 }),
      print: fc.nat(6),
      pager: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
        const { terminal, tui } = open(PROMPT, 40, 12);
        let count = 0;
        for (const { columns, rows, print, pager } of steps) {
          tui.print(numbered(count + print).slice(count));
          count += print;
          const close = pager ? tui.showFullScreen(view(["pager"])) : undefined;
          tui.renderNow();
          await terminal.resize(columns, rows);
          close?.();
          tui.renderNow();
        }
        expect((await terminal.text()).match(/line \d+/g) ?? []).toEqual(numbered(count));
      }),
    );
  });

  test("full-width rules leave nothing behind in a narrower window", async () => {
    const { terminal, tui } = open(PROMPT, 40, 12);
    tui.print(numbered(30));
    tui.renderNow();
    await terminal.resize(15, 12);
    expect(await terminal.lines()).toEqual([...numbered(30), "─".repeat(15), "> hi", "─".repeat(15), "footer"]);
  });

  test("under tmux, a size that keeps changing is drawn for once it has settled", async () => {
    const { terminal, tui } = open(PROMPT, 40, 12);
    terminal.reflow = "tmux";
    await terminal.resize(50, 12);
    const before = terminal.written;
    tui.print(["held"]);
    await terminal.resize(60, 12);
    expect(terminal.written).toBe(before);
    await expect.poll(() => terminal.lines()).toEqual(["held", "─".repeat(60), "> hi", "─".repeat(60), "footer"]);
  });
});

describe("overlays", () => {
  test("a dialog floats over the transcript, takes the keys, and leaves no trace", async () => {
    const { terminal, tui, live } = open(["prompt"], 12, 5);
    tui.print(numbered(6));
    tui.renderNow();
    const dialog = view(["[ok]"]);
    const handle = tui.showOverlay(dialog, { width: 4 });
    terminal.press("x");
    expect(await terminal.screen()).toEqual(["line 2", "line 3", "line[ok]", "line 5", "prompt"]);
    expect(handle.getBounds()).toEqual({ row: 2, col: 4, width: 4, height: 1 });
    handle.hide();
    terminal.press("y");
    expect([dialog.keys, live.keys]).toEqual([["x"], ["y"]]);
    expect(await terminal.lines()).toEqual([...numbered(6), "prompt"]);
  });

  test("one that does not capture stays in the live region, and can be given the keys", async () => {
    const { terminal, tui, live } = open(["漢字漢字漢字"], 12, 5);
    const handle = tui.showOverlay(view(["ab", "cd"]), { width: 2, col: 3, row: 0, nonCapturing: true });
    terminal.press("x");
    expect(await terminal.screen()).toEqual(["漢 ab 字漢字", "   cd"]);
    handle.focus();
    expect([handle.isFocused(), live.focused]).toEqual([true, false]);
    handle.unfocus();
    expect([handle.isFocused(), live.focused]).toEqual([false, true]);
  });
});

test("the pager scrolls, searches and gives the screen back", async () => {
  const { terminal, tui } = open(["prompt"], 60, 4);
  const close = tui.showFullScreen(new Pager(tui, () => numbered(100), { atEnd: true, onClose: () => close() }));
  tui.print(["held back"]);
  tui.renderNow();
  expect((await terminal.screen()).slice(0, 3)).toEqual(["line 97", "line 98", "line 99"]);
  terminal.type("g/e 5\rnn");
  expect(await terminal.screen()).toEqual([
    "line 49",
    "line 50",
    "line 51",
    expect.stringMatching(/\/e 5 .* match 3 of 11/),
  ]);
  terminal.press("q");
  expect(await terminal.lines()).toEqual(["held back", "prompt"]);
});
