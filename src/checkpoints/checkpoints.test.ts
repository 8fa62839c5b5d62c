import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { GIT, workspace } from "../../test/support/checkpoints.ts";
import { scratchFolder, writeFiles } from "../../test/support/folders.ts";
import { draftOf } from "../base/write-file.ts";
import { Store } from "./store.ts";

describe("undo and redo", () => {
  test.each([
    ["line endings and bytes", "printf 'a\\r\\n\\0\\377' > a; echo '* text=auto' > .gitattributes", "echo b > a"],
    ["modes", "touch a; mkdir d", "chmod 755 a; chmod 700 d"],
    ["links", "echo 1 > a; ln -s a l; ln -s nowhere m", "rm l m a; ln -s m a; echo x > l"],
    ["empty folders", "mkdir -p a/b", "rm -r a; mkdir -p c/d"],
    ["a file and a folder that swap", "mkdir d; echo 1 > d/x; echo 2 > f", "mv d t; mv f d; mv t f"],
    ["read-only folders", "mkdir d; echo 1 > d/x; chmod 555 d", "chmod 755 d; rm -r d; mkdir e; touch e/y"],
    [
      "odd names",
      "mkdir $'\\xff' ...; touch $'\\xff/é\\xfe' $'a\\nb' ./-r __proto__ 'a\\b'",
      "rm -r ./* ...; touch $'\\xfd'",
    ],
    ["a rewrite that keeps size and time", "echo 1 > a; touch -d 2020-01-01 a", "echo 2 > a; touch -d 2020-01-01 a"],
    ["a deleted nested repository", `git init -q n; cd n; touch a; git add a; ${GIT} commit -qm a`, "rm -rf n"],
    ["a new nested repository", "true", `git init -q n; cd n; touch a; git add a; ${GIT} commit -qm a`],
    ["a small ignored file", "echo .env > .gitignore; echo 1 > .env", "rm .env"],
    [
      "a small ignored folder",
      "echo data >.gitignore; mkdir data; seq 9 | tee a data/b data/c",
      "gzip data/b; mv a data",
    ],
    ["a new ignored folder", "touch .gitignore", "echo data >.gitignore; mkdir -p data/d; touch data/d/a"],
    ["a folder that the run ignores", "mkdir d; echo 1 > d/a", "echo d > .gitignore; echo 2 > d/a; touch d/b"],
    [
      "a folder that a deeper .gitignore brings back",
      "mkdir -p p/out/sub; echo out/ > .gitignore; echo '!out/' > p/.gitignore; echo 1 > p/out/sub/a",
      "rm -r p/out",
    ],
    ["hard links", "echo 1 > a; ln a b", "echo 2 >> a; ln a c"],
  ])("are exact for %s", async (_, setUp, command) => {
    const w = workspace();
    w.sh(setUp);
    const before = w.picture();
    const { id } = await w.run(command);
    const after = w.picture();
    expect(await w.undo(id)).toMatchObject({ kept: [], unsaved: [] });
    expect(w.picture()).toBe(before);
    expect(await w.redo(id)).toMatchObject({ kept: [], unsaved: [] });
    expect(w.picture()).toBe(after);
  });

  test.each([
    ["a plain index", "git init -q", "true"],
    ["extended flags", "git init -q", "git add -N .gitignore"],
    ["compressed names", "git init -q", "git update-index --index-version 4"],
    ["a split index", "git init -q", "git update-index --split-index"],
    ["SHA-256", "git init -q --object-format=sha256", "true"],
    [
      "a linked worktree",
      `git init -q ../main; ${GIT} -C ../main commit -qm a --allow-empty; git -C ../main worktree add -q "$PWD"`,
      "true",
    ],
  ])("cover tracked files in an ignored folder, with %s", async (_, init, convert) => {
    const cwd = path.join(scratchFolder(), "work");
    fs.mkdirSync(cwd);
    const w = workspace({}, { cwd });
    const { sh } = w;
    sh(init);
    writeFiles(cwd, { ".gitignore": "out/", [`a/${"n".repeat(200)}`]: "", "out/é/a": "1", "out/tmp/b": "1" });
    sh(`git add -f a out/*/a; ${convert}`);
    const { id } = await w.run(`rm -r ${cwd}/out`);
    expect(await w.undo(id)).toMatchObject({
      restored: ["out/é/a"],
      unsaved: [{ path: "out/tmp", reason: "ignored" }],
    });
  });

  test.each([".gitignore", "app/.gitignore"])("cover a folder that a file tool first adds to %s", async (name) => {
    const w = workspace({ ".gitignore": "out/", "out/a": "1", "app/data/a": "1" });
    const recording = await w.open().begin();
    recording.include(`${w.cwd}/${name}`);
    writeFiles(w.cwd, { [name]: "out/\ndata/" });
    await w.beginCommand(recording);
    w.sh("rm -r app/data out");
    await w.finish(recording);
    expect((await w.undo(recording.id)).restored).toEqual([name, "app/data/"]);
  });

  test.each([
    ["an edit in it", "echo 2 > vendor/lib/a; touch vendor/lib/new"],
    ["its removal", "rm -rf vendor"],
    ["deinit", "git submodule deinit -q vendor/lib"],
  ])("cover a submodule in an ignored folder, after %s", async (_, command) => {
    const library = workspace({ a: "1", ".gitignore": "out/", "out/tracked": "1" });
    library.sh(`git init -q; git add -f .; ${GIT} commit -qm a`);
    const w = workspace({ ".gitignore": "vendor/" });
    w.sh(`git init -q; git -c protocol.file.allow=always submodule add -f ${library.cwd} vendor/lib; git add .`);
    w.sh(`${GIT} commit -qm a`);
    const files = () => w.sh("find vendor -type f -exec cksum {} + | sort");
    const before = files();
    const { id } = await w.run(command);
    expect(await w.undo(id)).toMatchObject({ kept: [], unsaved: [] });
    expect([files(), w.sh("git status --porcelain; git -C vendor/lib status --porcelain")]).toEqual([before, ""]);
  });

  test.each(["--sparse-index", "--no-sparse-index"])("cover a sparse checkout made with %s", async (flag) => {
    const w = workspace({ ".gitignore": "out/", "absent/out/a": "1", "here/out/a": "1", "later/a": "1" });
    w.sh(`git init -q; git add -f .; ${GIT} commit -qm a; git sparse-checkout set --cone ${flag} here`);
    const { id } = await w.run("rm -r here");
    expect(await w.undo(id)).toMatchObject({ restored: ["here/out/a"], kept: [], unsaved: [] });
    expect([w.sh("git status --porcelain"), w.has("absent")]).toEqual(["", false]);
  });

  test("keep and name what the user changed since", async () => {
    const w = workspace({ a: "1", b: "1", gone: "1", mine: "1" });
    const { id } = await w.run("echo 2 | tee a b new; rm gone; mkdir d; touch d/x");
    writeFiles(w.cwd, { a: "user", new: "user", gone: "user", mine: "user", "d/y": "user" });
    expect(await w.undo(id)).toMatchObject({ restored: ["b", "d/x"], kept: ["a", "d", "gone", "new"], unsaved: [] });
    expect(["a", "new", "gone", "mine", "d/y"].map(w.text)).toEqual(Array(5).fill("user"));
  });

  test("leave commits alone, in the workspace's repository and in a nested one", async () => {
    const w = workspace({ a: "1", "n/a": "1" });
    w.sh("git init -q; git init -q n");
    const { id } = await w.run(`for d in . n; do (cd $d; echo 2 > a; git add a; ${GIT} commit -qm a); done`);
    const repositories = () => w.sh("find .git n/.git -type f -exec cksum {} +");
    const before = repositories();
    expect((await w.undo(id)).restored).toEqual(["a", "n/a"]);
    expect(repositories()).toBe(before);
  });

  test("keep a new repository whole once the user has worked in it", async () => {
    const w = workspace();
    const { id } = await w.run(`git init -q n; cd n; ${GIT} commit -qm a --allow-empty`);
    w.sh("git -C n branch mine");
    expect((await w.undo(id)).kept).toEqual(["n/.git/"]);
    expect(w.sh("git -C n log --format=%s mine")).toBe("a\n");
  });

  test("never write through a link", async () => {
    const outside = scratchFolder({ x: "outside", y: "2\n" });
    const w = workspace({ "d/x": "1", "e/y": "1", f: "1", g: "1" });
    const { id } = await w.run(
      `rm -r d f g; ln -s ${outside} d; ln -s ${outside}/x f; ln ${outside}/x g; echo 2 > e/y`,
    );
    w.sh(`rm -r e; ln -s ${outside} e`);
    expect((await w.undo(id)).kept).toEqual(["e/y"]);
    expect(["d/x", "f", "g", `${outside}/x`, `${outside}/y`].map(w.text)).toEqual(["1", "1", "1", "outside", "2\n"]);
  });

  test("can be repeated after being cut short", async () => {
    const w = workspace({ a: "1", "d/x": "1" });
    const before = w.picture();
    const { id } = await w.run("echo 2 > a; rm -r d; touch d");
    w.sh("printf 1 > a; rm d");
    expect((await w.undo(id)).kept).toEqual([]);
    expect(w.picture()).toBe(before);
  });

  test("work for a recording that never finished", async () => {
    const w = workspace({ a: "1", "node_modules/b": "1" });
    const recording = await w.beginCommand();
    recording.include(`${w.cwd}/node_modules/b`);
    writeFiles(w.cwd, { a: "2", "node_modules/b": "2" });
    expect(await w.diff(recording.id)).toHaveLength(1);
    writeFiles(w.cwd, { c: "2" });
    await w.undo(recording.id);
    expect([w.text("a"), w.text("node_modules/b"), w.has("c")]).toEqual(["1", "1", false]);
    await w.redo(recording.id);
    expect(["a", "node_modules/b", "c"].map(w.text)).toEqual(["2", "2", "2"]);
  });

  test("keep what was written long after a run was killed", async () => {
    const w = workspace({ a: "1", b: "1" });
    const { id } = await w.beginCommand();
    w.sh(`rm a; touch -d '1 hour ago' ${w.stateDir}/checkpoints/${id}/*; echo user | tee b c`);
    expect(await w.undo(id)).toMatchObject({ restored: ["a"], kept: ["b", "c"], unsaved: [] });
    expect(["a", "b", "c"].map(w.text)).toEqual(["1", "user\n", "user\n"]);
  });

  test("leave what the user deletes alone if the run was killed before any command", async () => {
    const w = workspace({ a: "1", mine: "not copied" });
    const recording = await w.open().begin();
    recording.include(`${w.cwd}/a`);
    w.sh("echo 2 > a; rm mine");
    expect(await w.undo(recording.id)).toMatchObject({ restored: ["a"], kept: [], unsaved: [] });
    expect(w.sh(`cat ${w.stateDir}/checkpoints/*/*`)).not.toContain("not copied");
  });

  test("leave no draft of a write that was killed", async () => {
    const w = workspace({ a: "1" });
    const recording = await w.open().begin();
    recording.include(`${w.cwd}/a`);
    fs.writeFileSync(draftOf(`${w.cwd}/a`), "half");
    await w.undo(recording.id);
    expect(fs.readdirSync(w.cwd)).toEqual(["a"]);
  });

  test("tell two sessions' edits apart", async () => {
    const w = workspace({ a: "1", b: "1" });
    const [first, second] = await Promise.all([w.open().begin(), w.open().begin()]);
    first.include(`${w.cwd}/a`);
    second.include(`${w.cwd}/b`);
    writeFiles(w.cwd, { a: "2", b: "2" });
    await Promise.all([first, second].map((recording) => recording.finish()));
    await w.undo(first.id);
    expect(["a", "b"].map(w.text)).toEqual(["1", "2"]);
  });
});

describe("what is not saved", () => {
  test("is covered all the same when a file tool writes it, also through a link or outside", async () => {
    const outside = scratchFolder({ x: "1" });
    const w = workspace({ ".gitignore": "out/\nnew/", "out/a": "1" });
    w.sh(`ln -s ${outside}/x link`);
    const before = w.picture();
    const recording = await w.beginCommand();
    for (const name of ["out/a", "out/a", "out/deep/b", "new/c", "link"]) {
      recording.include(path.join(w.cwd, name));
      writeFiles(w.cwd, { [name]: "2" });
      recording.settle();
    }
    await w.finish(recording);
    await w.undo(recording.id);
    expect([w.picture(), w.text("link")]).toEqual([before, "1"]);
  });

  test("is named, and nothing is removed until the user says so", async () => {
    const w = workspace({ ".gitignore": "*.csv", a: "1", "results.csv": "x".repeat(2_000_000) });
    const { id, unsaved } = await w.run("gzip results.csv; echo 2 > a");
    expect(unsaved).toEqual([{ path: "results.csv", reason: "ignored" }]);
    const first = await w.undo(id);
    expect(first).toMatchObject({ restored: ["a"], isIncomplete: true });
    expect(first.unsaved.map((one) => one.path)).toEqual(["results.csv", "results.csv.gz"]);
    expect(w.has("results.csv.gz")).toBe(true);
    const forced = await w.undo(id, { force: true });
    expect([forced.isIncomplete, w.has("results.csv.gz")]).toEqual([undefined, false]);
    await w.rewinder().recover(forced.receipt);
    expect(w.sh("zcat results.csv.gz | wc -c")).toBe("2000000\n");
  });

  test("is never deleted after a move out of an ignored folder", async () => {
    const w = workspace({ ".gitignore": "data/", "data/c": "1" });
    w.sh("touch data/{1..300}; sleep 0.03");
    const { id } = await w.run("rm .gitignore; mv data/c c");
    await w.undo(id, { force: true });
    expect([".gitignore", "c"].filter(w.has)).toHaveLength(2);
  });

  test("needs no warning, and holds nothing back, if it is a cache", async () => {
    const w = workspace({ "node_modules/a": "1" });
    const { id, unsaved } = await w.run("rm node_modules/a; mkdir __pycache__; touch made __pycache__/b");
    expect([unsaved, (await w.undo(id)).isIncomplete, w.has("made")]).toEqual([[], undefined, false]);
  });

  test("keeps a database's log from coming back alone", async () => {
    const w = workspace({ ".gitignore": "dev.db*", "dev.db": "x".repeat(2_000_000), "dev.db-wal": "log" });
    const { id } = await w.run("echo more >> dev.db; rm dev.db-wal");
    expect([(await w.undo(id)).isIncomplete, w.has("dev.db-wal")]).toEqual([true, false]);
  });

  test("is kept by the undo that replaces it, for redo", async () => {
    const w = workspace({ a: "1" });
    const { id } = await w.run("truncate -s 40M a");
    await w.undo(id);
    expect(w.text("a")).toBe("1");
    await w.redo(id);
    expect(fs.statSync(`${w.cwd}/a`).size).toBe(40 * 2 ** 20);
    await w.undo(id);
    expect(w.text("a")).toBe("1");
  });

  test("follows the rules of the repository around the workspace", async () => {
    const top = scratchFolder({ ".git/HEAD": "", ".gitignore": "\ufeffdata/\r\n", "app/data/a": "1" });
    const w = workspace({}, { cwd: `${top}/app` });
    w.sh("touch data/{1..300}");
    const { unsaved } = await w.run("rm -r data");
    expect(unsaved).toEqual([{ path: "data", reason: "ignored" }]);
  });

  test("includes what is past the budget", async () => {
    const budget = { entries: 4, smallBytes: 100, largeBytes: 0 };
    const w = workspace({ a: "1", b: "x".repeat(200), "d/1": "", "d/2": "", "d/3": "" }, { budget });
    const { id, unsaved } = await w.run("rm a b d/1 d/2");
    expect(unsaved.map((one) => one.path)).toEqual(["b", "d"]);
    expect((await w.undo(id)).restored).toEqual(["a"]);
    expect(w.has("d/3")).toBe(true);
  });

  test("includes the places in the home folder that hold credentials", async () => {
    const w = workspace({
      ".ssh/key": "private half",
      ".netrc": "private half",
      "Library/Keychains/a": "private half",
      notes: "plain words",
    });
    vi.stubEnv("HOME", w.cwd);
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await w.run("rm notes; mkdir .cache")).unsaved).toEqual([]);
    const stored = w.sh(`cat ${w.stateDir}/checkpoints/*/*`);
    expect([stored.includes("plain words"), stored.includes("private half")]).toEqual([true, false]);
  });

  test("includes Belay's own files, silently", async () => {
    const cwd = scratchFolder({ "agent/sessions/s": "1", "agent/belay/x": "1", "log.jsonl": "1" });
    const w = workspace({}, { cwd, stateDir: `${cwd}/agent/belay`, exclude: [`${cwd}/log.jsonl`] });
    expect(await w.run("echo 2 | tee agent/sessions/s log.jsonl")).toMatchObject({ files: [], unsaved: [] });
  });
});

describe("summaries and diffs", () => {
  test("count lines, and combine checkpoints", async () => {
    const w = workspace({ a: "1\n2\n", b: "1\n", back: "1\n" });
    const first = await w.run("echo 3 >> a; rm b; echo 2 > back; mkdir d; printf x > d/c");
    expect(first.files).toEqual([
      { path: "a", status: "modified", added: 1, removed: 0 },
      { path: "b", status: "deleted", added: 0, removed: 1 },
      { path: "back", status: "modified", added: 1, removed: 1 },
      { path: "d/c", status: "added", added: 1, removed: 0 },
    ]);
    const second = await w.run("echo 4 >> a; echo 1 > back");
    const diffs = await w.diff(first.id, second.id);
    expect(diffs.map((diff) => diff.path)).toEqual(["a", "b", "d/c"]);
    writeFiles(w.cwd, { patch: diffs.map((diff) => diff.patch).join("") });
    w.sh("git apply -R patch");
    expect([w.text("a"), w.text("b"), w.has("d/c")]).toEqual(["1\n2\n", "1\n", false]);
  });

  test("lead with source, and fold lock files, ignored files and caches", async () => {
    const w = workspace({ ".gitignore": ".env", ".env": "1\n", "package-lock.json": "1\n", z: "1\n" });
    const { id, files, generated } = await w.run("echo 2 | tee .env package-lock.json z");
    expect([files.map((file) => file.path), generated]).toEqual([
      ["z"],
      { count: 2, names: [".env", "package-lock.json"] },
    ]);
    expect((await w.rewinder().diff([id], true)).files).toHaveLength(3);
    expect((await w.undo(id)).restored).toEqual(["z", ".env", "package-lock.json"]);
  });

  test("name a file whose lines did not change, and keep a byte-order mark", async () => {
    const w = workspace({ script: "1\n", marked: "\ufeff1\n" });
    const { id } = await w.run("chmod 700 script; echo 2 >> marked");
    const [marked, script] = await w.diff(id);
    expect(marked.patch).toContain("\n \ufeff1\n+2\n");
    expect(script.patch).toMatch(/^"script" was a file with mode \d+, and is now a file with mode 700\n$/);
  });

  test("are empty when nothing changed, and whole when much did", async () => {
    const w = workspace({ a: "1" });
    const { id, files } = await w.run("touch a");
    expect([files, await w.undo(id)]).toEqual([[], { restored: [], kept: [], unsaved: [] }]);
    const many = await w.run("touch $(seq 250)");
    expect(many.files).toHaveLength(250);
  });
});

describe("storage", () => {
  test("is private", async () => {
    const w = workspace({ a: "1" });
    await w.run("echo 2 > a");
    expect(w.sh(`find ${w.stateDir} -perm /077`)).toBe("");
  });

  test("loses the oldest first, but nothing that a run is using", async () => {
    const w = workspace({ a: "1" });
    const old = await w.run("echo 2 > a");
    const running = await w.beginCommand();
    w.sh(`touch -d '30 hours ago' ${w.stateDir}/checkpoints/*; echo 3 > a`);
    new Store(`${w.stateDir}/checkpoints`).prune(0);
    await expect(w.undo(old.id)).rejects.toThrow(/pruned/);
    await w.undo(running.id);
    expect(w.text("a")).toBe("2\n");
  });

  test("recovers from a damaged baseline, which finished checkpoints do not need", async () => {
    const w = workspace({ a: "1" });
    const first = await w.run("echo 2 > a");
    w.sh(`truncate -s 0 ${w.stateDir}/checkpoints/baseline-*/*`);
    const second = await w.run("echo 3 > a");
    for (const { id } of [second, first]) await w.undo(id);
    expect(w.text("a")).toBe("1");
  });

  test("refuses an id that is a path, or that belongs to another folder", async () => {
    const w = workspace();
    const { id } = await w.run("touch a");
    await expect(w.undo(`../checkpoints/${id}`)).rejects.toThrow(/no longer stored/);
    await expect(workspace({}, { stateDir: w.stateDir }).undo(id)).rejects.toThrow(w.cwd);
  });
});
