import fs from "node:fs";
import { build } from "rolldown";
import { MESSAGE_STYLE } from "../../src/export/draw/style.ts";

/** The page that `belay serve` serves. */
export default async function buildPage(): Promise<void> {
  await build({
    input: "src/remote/page/main.ts",
    platform: "browser",
    transform: { target: "es2023" },
    checks: { pluginTimings: false },
    output: { format: "esm", file: "dist/page/page.js", minify: true },
  });
  fs.writeFileSync("dist/page/page.css", MESSAGE_STYLE + fs.readFileSync("src/remote/page/page.css", "utf8"));
  fs.copyFileSync("src/remote/page/index.html", "dist/page/index.html");
}
