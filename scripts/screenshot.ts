// Does a piece of work in the built command, under tmux and with a scripted model, and takes a picture of it.
// Usage: jiti scripts/screenshot.ts [--theme light] [--columns 60] [--keys "/tree,Enter"] [--out FILE]
// It needs tmux and chromium, and `npm run build:cli` first.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import xterm from "@xterm/headless";

const { values: flags } = parseArgs({
  options: {
    theme: { type: "string", default: "dark" },
    columns: { type: "string", default: "88" },
    rows: { type: "string", default: "40" },
    keys: { type: "string", default: "" },
    out: { type: "string", default: "docs/screenshot.png" },
  },
});
const [columns, rows] = [Number(flags.columns), Number(flags.rows)];
const [background, foreground] = flags.theme === "light" ? ["#ffffff", "#24292f"] : ["#16181d", "#d7dae0"];

const FILES = {
  ".git/HEAD": "ref: refs/heads/main\n",
  "package.json": '{ "type": "module", "scripts": { "test": "node tax.test.js" } }\n',
  "src/cart.js":
    "/** The price before tax. */\nexport function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n",
  "src/tax.js":
    'import * as cart from "./cart.js";\n\nexport function withTax(items, rate) {\n  return cart.total(items) * (1 + rate);\n}\n',
  "tax.test.js": `import { withTax } from "./src/tax.js";
try {
  console.log(withTax([{ price: 10 }], 0.5) === 15 ? "PASS adds tax" : "FAIL adds tax");
} catch (error) {
  console.log("FAIL adds tax: " + error.message);
  process.exitCode = 1;
}
`,
};

type Step = { thinking?: string; text?: string; calls?: [name: string, args: object][] };

const rename = (file: string): [string, object] => [
  "edit",
  { path: file, edits: [{ oldText: "total(", newText: "subtotal(" }] },
];
const STEPS: Step[] = [
  {
    thinking: "The function lives in the cart, so start there and see who calls it.",
    calls: ["src/cart.js", "package.json"].map((file) => ["read", { path: file }]),
  },
  {
    calls: [rename("src/cart.js"), ["bash", { command: "npm -s test" }]],
  },
  {
    text: "The tax module still uses the old name.",
    calls: [rename("src/tax.js"), ["bash", { command: "npm -s test" }]],
  },
  {
    text: 'Renamed `total` to **subtotal** in both modules, and the tests pass. Callers now write:\n\n```js\nconst due = subtotal([{ name: "tea", price: 4 }]);\n```',
  },
];

function serveModel(): Promise<http.Server> {
  let turn = 0;
  const server = http.createServer((request, response) => {
    const { thinking, text, calls = [] } = STEPS[Math.min(turn++, STEPS.length - 1)] ?? {};
    const tool_calls = calls.map(([name, args], index) => ({
      index,
      id: `call-${turn}-${index}`,
      function: { name, arguments: JSON.stringify(args) },
    }));
    const delta = { reasoning_content: thinking, content: text, tool_calls };
    const choices = [{ delta, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }];
    const usage = { prompt_tokens: 1500 + 400 * turn, completion_tokens: 120 };
    request.resume();
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices, usage })}\n\ndata: [DONE]\n\n`);
  });
  return new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(server)));
}

function furnish(home: string, port: number): void {
  const model = { id: "scripted", contextWindow: 32_000, cost: { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 } };
  const demo = { baseUrl: `http://127.0.0.1:${port}/v1`, api: "openai-completions", apiKey: "none", models: [model] };
  const files = {
    ...Object.fromEntries(Object.entries(FILES).map(([name, text]) => [`shop/${name}`, text])),
    ".pi/agent/models.json": JSON.stringify({ providers: { demo } }),
  };
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(home, name)), { recursive: true });
    fs.writeFileSync(path.join(home, name), text);
  }
}

/** Gives the screen with its colours. */
async function work(home: string): Promise<string> {
  const env = { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", COLORTERM: "truecolor", PI_OFFLINE: "1" };
  const tmux = (...words: string[]): string =>
    execFileSync("tmux", ["-u", "-S", path.join(home, "tmux"), ...words], {
      env,
      cwd: path.join(home, "shop"),
      encoding: "utf8",
    });
  const see = async (text: string): Promise<void> => {
    for (let tries = 0; !tmux("capture-pane", "-p").includes(text); tries++) {
      if (tries > 300) throw new Error(`"${text}" never appeared on:\n${tmux("capture-pane", "-p")}`);
      await sleep(100);
    }
  };
  // With a style, tmux answers the question about the background as a terminal would.
  fs.writeFileSync(path.join(home, "tmux.conf"), `set -g window-style "bg=${background}"\nset -g status off\n`);
  const command = [process.execPath, path.resolve("dist/cli.js")];
  tmux("-f", path.join(home, "tmux.conf"), "new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, ...command);
  try {
    await see("scripted");
    tmux("send-keys", "rename total to subtotal", "Enter");
    await see("files changed");
    for (const keys of flags.keys.split(",").filter(Boolean)) {
      tmux("send-keys", keys);
      await sleep(700);
    }
    return tmux("capture-pane", "-p", "-e", "-N");
  } finally {
    tmux("kill-server");
  }
}

async function toHtml(screen: string): Promise<{ html: string; height: number }> {
  const lines = screen.trimEnd().split("\n");
  const terminal = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(lines.join("\r\n"), resolve));
  const hex = (color: number): string => `#${color.toString(16).padStart(6, "0")}`;
  const cell = (row: number, column: number): string => {
    const at = terminal.buffer.active.getLine(row)?.getCell(column);
    const style = [
      at?.isFgRGB() && `color:${hex(at.getFgColor())}`,
      at?.isBgRGB() && `background:${hex(at.getBgColor())}`,
      at?.isBold() && "font-weight:bold",
      at?.isItalic() && "font-style:italic",
      at?.isDim() && "opacity:.6",
    ];
    return `<i style="${style.filter(Boolean).join(";")}">&#${at?.getCode() || 32};</i>`;
  };
  const body = lines.map(
    (_, row) => `<div>${Array.from({ length: columns }, (_, column) => cell(row, column)).join("")}</div>`,
  );
  const css = `body{margin:12px;background:${background};color:${foreground};font:15px/19px "DejaVu Sans Mono",monospace}
    div{display:flex}i{flex:none;width:9px;height:19px;font-style:normal;white-space:pre}`;
  return { html: `<style>${css}</style>${body.join("")}`, height: lines.length * 19 + 24 };
}

const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "belay-picture-")));
const server = await serveModel();
try {
  furnish(home, (server.address() as AddressInfo).port);
  const { html, height } = await toHtml(await work(home));
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const page = await browser.newPage({ viewport: { width: columns * 9 + 24, height } });
  await page.setContent(html);
  await page.screenshot({ path: flags.out });
  await browser.close();
} finally {
  server.close();
  fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
