import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import type { Case } from "./figures.ts";
import { call } from "./model.ts";

const [PACKAGES, FILES_EACH] = [100, 100];
const THINKS_MS = 1000;

/** The journal's worst case: an install that waits for no download, and so does nothing but make files. */
export const NPM_INSTALL: Case = {
  work: "`npm ci` of 10,000 files, with nothing to download",
  async measure(world) {
    const { cwd, env } = world;
    const names = Array.from({ length: PACKAGES }, (_, index) => `package-${index}`);
    for (const name of names) {
      world.write("package/package.json", JSON.stringify({ name, version: "1.0.0" }));
      for (let file = 1; file < FILES_EACH; file++)
        world.write(`package/lib/${file % 10}/${file}.js`, `exports.name = "${name}";\n`.repeat(100));
      execFileSync("tar", ["-czf", `${name}.tgz`, "package"], { cwd });
    }
    const dependencies = Object.fromEntries(names.map((name) => [name, `file:${name}.tgz`]));
    world.write("package.json", JSON.stringify({ dependencies }));
    world.write(".gitignore", "node_modules\n");
    world.write(".npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n");
    execFileSync("npm", ["install", "--package-lock-only"], { cwd, env });

    await world.prompt([{ ...call("bash", { command: "npm ci" }), thinksMs: THINKS_MS }]);
    const installed = fs.readdirSync(`${cwd}/node_modules`).filter((name) => names.includes(name));
    assert.equal(installed.length, PACKAGES, "The install failed.");
    const [first, second] = world.model.times;
    return { "the command, ms": Number(second?.askedAt) - Number(first?.answeredAt) };
  },
};
