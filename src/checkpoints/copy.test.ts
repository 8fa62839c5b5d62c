import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { GIT, workspace } from "../../test/support/checkpoints.ts";
import { scratchFolder } from "../../test/support/folders.ts";
import { overlayCopy, plainCopy } from "./copy.ts";
import { CopyChanges } from "./copy-changes.ts";

const KINDS = [["a plain copy", plainCopy], ...(process.platform === "linux" ? [["an overlay", overlayCopy]] : [])];

test("a twin holds the same as its copy, less what it skips, even in read-only folders", async () => {
  const files = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`d${n % 7}/e/${n}`, `${n}`]));
  const w = workspace({ ...files, "built/x": "1" });
  const [folder, second] = [`${scratchFolder()}/copy`, `${scratchFolder()}/twin`];
  w.sh("chmod 555 d1 d1/e");
  const twin = { folder: second, skips: (file) => file.startsWith(`${w.cwd}/built`) };
  const copy = await plainCopy(w.cwd, folder, { twin });
  const list = (top) => w.sh(`cd ${top}; find d? -printf '%p %m\\n' | sort; cat d?/e/*`);
  expect([list(folder), list(second), copy.touched()]).toEqual([list(w.cwd), list(w.cwd), []]);
  expect([folder, second].map((top) => fs.existsSync(`${top}/built`))).toEqual([true, false]);
  w.sh(`chmod -R u+w . ${folder} ${second}`);
});

test("a plain copy goes on when a file or folder vanishes under it", async () => {
  const w = workspace({ a: "1", brief: "1", "short/x": "1" });
  const skips = (file) => /(brief|short)$/.test(file) && Boolean(fs.rmSync(file, { recursive: true }));
  const copy = await plainCopy(w.cwd, `${scratchFolder()}/copy`, { skips });
  expect([fs.readFileSync(`${copy.folder}/a`, "utf8"), copy.touched()]).toEqual(["1", []]);
});

describe.each(KINDS)("in %s", (_, make) => {
  async function copyOf(w) {
    const copy = await make(w.cwd, `${scratchFolder()}/copy`);
    onTestFinished(() => copy.close());
    const sh = (command) => {
      const [program, ...args] = copy.command(copy.folder, ["bash", "-ec", command]);
      return execFileSync(program, args, { cwd: copy.folder, encoding: "utf8", stdio: "pipe" });
    };
    return { copy, sh };
  }

  test("changes reach the original as one undoable step", async () => {
    const w = workspace({
      a: "1",
      b: "1",
      same: "1",
      "gone/deep/x": "1",
      "anew/old": "1",
      "anew/kept": "1",
      swap: "1",
    });
    w.sh('ln -s "$PWD/a" link');
    const before = w.picture();
    const { copy, sh } = await copyOf(w);
    sh(
      'echo 2 > link; rm -r b gone anew swap; mkdir anew swap; printf 1 > anew/kept; touch same swap/c; ln -s "$PWD/a" new',
    );
    expect(w.picture()).toBe(before);
    const changes = new CopyChanges(copy);
    const names = (await changes.diff()).files.map(({ path }) => path);
    expect(names).toEqual(["a", "anew/old", "b", "gone/deep/x", "new", "swap", "swap/c"]);
    const expected = sh("find . -printf '%p %y %m\\n' | sort");

    const recording = await w.open().begin();
    expect(await changes.apply(recording)).toEqual([]);
    expect(w.sh("find . -printf '%p %y %m\\n' | sort")).toBe(expected);
    expect([w.text("a"), fs.readlinkSync(`${w.cwd}/new`)]).toEqual(["2\n", `${w.cwd}/a`]);
    await recording.finish();
    await w.undo(recording.id);
    expect(w.picture()).toBe(before);
  });

  test("a conflict is named and nothing is applied, while the user's other changes are none", async () => {
    const w = workspace({ both: "1", removed: "1", mine: "1", theirs: "1" });
    const { copy, sh } = await copyOf(w);
    sh("echo 2 | tee both theirs; rm removed; sleep 0.02");
    w.sh("echo user | tee both removed mine new");
    const conflicts = await new CopyChanges(copy).apply(await w.open().begin());
    expect([conflicts.map(({ path }) => path), w.text("theirs")]).toEqual([["both", "removed"], "1"]);
  });

  test("what the user has moved meanwhile does not come back under its old name", async () => {
    const w = workspace({ moved: "1", "d/a": "1" });
    w.sh("git init -q; git add .");
    const { copy, sh } = await copyOf(w);
    sh("echo 2 | tee moved new; sleep 0.02");
    w.sh("git mv moved d");
    expect(await new CopyChanges(copy).apply(await w.open().begin())).toMatchObject([{ path: "moved" }]);
  });

  test("what the worker stops ignoring is applied", async () => {
    const w = workspace({ ".gitignore": "build" });
    const { copy, sh } = await copyOf(w);
    sh("rm .gitignore; mkdir build; echo source >build/make.js");
    await new CopyChanges(copy).apply(await w.open().begin());
    expect(w.text("build/make.js")).toBe("source\n");
  });

  test("git in a linked worktree does not reach the repository", async () => {
    const main = workspace({ a: "1" });
    const cwd = `${scratchFolder()}/linked`;
    main.sh(`git init -q; git add a; ${GIT} commit -qm a; git worktree add -q ${cwd}`);
    const before = main.picture();
    const { copy, sh } = await copyOf(workspace({}, { cwd }));
    sh(`echo 2 > a; ${GIT} commit -qam b || true`);
    expect([main.picture(), (await new CopyChanges(copy).diff()).files]).toMatchObject([before, [{ path: "a" }]]);
  });
});
