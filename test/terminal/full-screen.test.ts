import { expect, test } from "vitest";
import { held } from "../remote/command.ts";
import { bash } from "../support/model-server.ts";
import { KEY, newScreen } from "./screen.ts";

const reply = `${Array.from({ length: 60 }, (_, n) => `item-${n} 世界 end`).join("\n\n")}\n\nTHE-END`;
const mouse = (code, column, row, final = "M") => `\x1b[<${code};${column + 1};${row + 1}${final}`;
const click = (column, row) => mouse(0, column, row) + mouse(0, column, row, "m");
const [WHEEL_UP, PAGE_UP, CTRL_HOME] = [mouse(64, 0, 0), "\x1b[5~", "\x1b[1;5H"];

async function fullScreen({ settings, ...world } = {}) {
  const { screen } = await newScreen({ replies: [reply], settings: { tuiMode: "fullscreen", ...settings }, ...world });
  const rowOf = async (text) => (await screen.terminal.screen()).findIndex((line) => line.includes(text));
  const copies = (text) =>
    expect
      .poll(() => screen.terminal.written, { timeout: 15_000 })
      .toContain(`]52;c;${Buffer.from(text).toString("base64")}\x07`);
  return { screen, rowOf, copies };
}

test("the transcript scrolls above a fixed editor, and is left in the scrollback once", async () => {
  const { screen, rowOf } = await fullScreen();
  await screen.ask("go", "THE-END");
  expect([await rowOf("context"), await rowOf("item-0 ")]).toEqual([29, -1]);
  screen.press(WHEEL_UP);
  await screen.lacks("THE-END");
  screen.press(PAGE_UP, "draft");
  await screen.sees(/item-40 [\s\S]*› draft/);
  screen.press(CTRL_HOME);
  await screen.sees(/› go[\s\S]*item-0 /);
  screen.press(KEY.ctrl("u"), KEY.ctrl("d"));
  await screen.exited;
  await screen.sees("To resume");
  expect((await screen.text()).match(/item-\d+/g)).toHaveLength(60);
  expect(screen.terminal.emulator.modes.mouseTrackingMode).toBe("none");
});

test("a drag copies what it covers, and two clicks a word", async () => {
  const { screen, rowOf, copies } = await fullScreen();
  await screen.ask("go", "THE-END");
  const row = await rowOf("item-58");
  screen.press(mouse(0, 11, row + 2), mouse(32, 9, row), mouse(0, 9, row, "m"));
  await copies("世界 end\n\n item-59 世界");
  screen.press(click(3, row), click(3, row));
  await copies("item-58");
});

test("an extension's widget gets clicks and the wheel, in its own coordinates", async () => {
  const extension = `import { Box, MouseRegion, ScrollView, Text } from "@earendil-works/pi-tui";
    export default (pi) => pi.on("session_start", (_, { ui }) => ui.setWidget("w", (tui) => {
      const list = new ScrollView(new Text("row-a\\nrow-b\\nrow-c", 0, 0));
      list.updateLayout(3, 1, () => tui.requestRender());
      const box = new Box(2, 1);
      box.addChild(list);
      box.addChild(new MouseRegion(new Text("BUTTON", 0, 0), ({ type, x, y }) => {
        if (type === "click") ui.notify("clicked " + [x, y]);
        return { handled: true };
      }));
      return box;
    }));`;
  const { screen, rowOf } = await fullScreen({ config: { "extensions/mine.ts": extension } });
  await screen.sees("BUTTON");
  screen.press(mouse(65, 4, await rowOf("row-a")));
  await screen.sees("row-c");
  screen.press(click(5, await rowOf("BUTTON")));
  await screen.sees("clicked 3,0");
});

test("the output of a ! command is in the transcript afterwards, and once in the scrollback", async () => {
  const { screen, rowOf } = await fullScreen();
  await screen.ask("!seq -f told-%g 20", /told-20[\s\S]*›/);
  expect((await rowOf("told-20")) - (await rowOf("! seq"))).toBe(20);
  screen.press(KEY.ctrl("d"));
  await screen.exited;
  await screen.lacks("context");
  expect((await screen.text()).match(/told-\d+/g)).toHaveLength(20);
});

test("a reader who has scrolled back is told of the lines below, and is shown all of a question", async () => {
  const command = Array.from({ length: 16 }, (_, n) => `echo step-${n}`).join("\n");
  const asking = held(bash(command, { outside: true }));
  const { screen } = await fullScreen({ replies: [reply, asking] });
  await screen.ask("go", "THE-END");
  screen.submit("more");
  await screen.sees("› more");
  screen.press(PAGE_UP);
  await screen.sees(/↓ \d+ more lines · ctrl\+end/);
  asking.release();
  await screen.sees(/outside the sandbox\?.*\n echo step-0\n/);
  await screen.lacks("to the end");
});

test("a narrower window keeps the reader's place, and the indent of what it wraps", async () => {
  const wide = Array.from({ length: 60 }, (_, n) => `item-${n} ${"word ".repeat(13)}`).join("\n\n");
  const { screen, rowOf } = await fullScreen({ replies: [wide], settings: { fullscreenScrollbar: "hidden" } });
  await screen.ask("go", "item-59");
  screen.press(PAGE_UP);
  await screen.sees("to the end");
  const [first] = /item-\d+/.exec(await screen.text());
  await screen.terminal.resize(50, 30);
  screen.child.resize(50, 30);
  await screen.sees(/item-\d+.*\n word word/);
  expect([0, 1]).toContain(await rowOf(first));
  await screen.ask("/new", "new session");
  await screen.terminal.resize(40, 30);
  screen.child.resize(40, 30);
  await screen.sees(/── new session ─{25}\n\n─{40}\n ›/);
});
