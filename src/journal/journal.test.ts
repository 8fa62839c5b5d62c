import fs from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { confinedBench, MECHANISMS } from "../../test/support/confined.ts";
import { scratchFolder } from "../../test/support/folders.ts";
import { decodeWithStrays, nativePath } from "../base/stray-bytes.ts";
import { isIntact, readJournal, stampOf } from "./entries.ts";
import { Journal } from "./journal.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 15_000 });

/** What the journal says that each path was at first: a file's text, or else the kind of thing. */
function firstStates(folder, cwd) {
  const states = {};
  for (const { file, before } of readJournal(folder).filter((entry) => "before" in entry)) {
    const name = path.relative(cwd, file);
    if (name in states) continue;
    if (before?.kind !== "file") states[name] = before && `(${before.target ?? before.kind})`;
    else if (!isIntact(folder, before)) states[name] = `(lost: ${before.unsaved})`;
    else states[name] = fs.readFileSync(path.join(folder, before.saved), "utf8");
  }
  return states;
}

describe.each(MECHANISMS)("under %s", (mechanism) => {
  function bench(files, options) {
    const w = confinedBench(mechanism, files, options);
    const folder = `${w.home}/.pi/agent/belay/journal`;
    const record = (more) => w.owner.record({ folder, roots: [w.cwd], ...more });
    async function states() {
      expect(await w.owner.stopRecording()).toEqual({});
      return firstStates(folder, w.cwd);
    }
    async function statesAfter(command) {
      record();
      expect(await w.run(`set -e; ${command}`)).toMatchObject({ exitCode: 0, output: "" });
      return states();
    }
    return { ...w, folder, record, states, statesAfter };
  }

  test("every way to change a path saves what was there, and reading saves nothing", async () => {
    const names = ["append", "cut", "gone", "from", "onto", "mode", "target", "read", "times"];
    const w = bench(Object.fromEntries(names.map((name) => [name, `old ${name}`])));
    fs.symlinkSync("target", `${w.cwd}/through`);
    fs.symlinkSync("read", `${w.cwd}/link`);
    const states = await w.statesAfter(
      "echo >>append; truncate -s0 cut; rm gone link; mv from onto; chmod +x mode; echo >through; cat read >/dev/null;" +
        "touch -c times; mkdir -p a/b; cd a; ln -s x b/../new; mkfifo pipe; echo >$TMPDIR/elsewhere",
    );
    expect(await w.sandbox.mechanism()).toBe(mechanism);
    expect(states).toEqual({
      ...Object.fromEntries(names.filter((name) => name !== "read").map((name) => [name, `old ${name}`])),
      link: "(read)",
      ...Object.fromEntries(["a", "a/b", "a/new", "a/pipe"].map((name) => [name, null])),
    });
  });

  test("a path is read as the command means it, through its own /proc", async () => {
    const ways = {
      cwd: "echo >/proc/$$/cwd/cwd",
      fd: "exec 3<fd; echo >/proc/$$/fd/3",
      root: "echo >/proc/$$/root$PWD/root",
      task: "echo >//proc/./self/task/$$/cwd/task",
      link: "ln -s /proc/self/cwd $TMPDIR/here; echo >$TMPDIR/here/link",
      folder: "exec 4<.; rm /dev/fd/4/folder",
      stdin: "echo <stdin >/dev/stdin",
    };
    const files = Object.fromEntries(Object.keys(ways).map((name) => [name, `old ${name}`]));
    expect(await bench(files).statesAfter(Object.values(ways).join("; "))).toEqual(files);
  });

  // Landlock forbids mounts.
  test.runIf(mechanism === "bubblewrap")("and through its own mounts and root, as in a nested sandbox", async () => {
    const files = { "a b/bound": "1", "a b/nested": "2", "jail/etc/file": "3" };
    const w = bench(files);
    fs.symlinkSync("/etc", `${w.cwd}/jail/link`);
    const states = await w.statesAfter(
      `mkdir $TMPDIR/m; unshare -rm sh -c 'mount --bind "a b" $TMPDIR/m; echo >$TMPDIR/m/bound';` +
        `unshare -r perl -e 'chroot "jail"; open my $file, ">", "/../link/file" or die';` +
        `bwrap --ro-bind / / --tmpfs /mnt --bind "a b" /mnt/src --chdir /mnt/src sh -c 'rm nested; mkdir /mnt/src/new'`,
    );
    expect(states).toEqual({ ...files, "a b/new": null });
  });

  test("a folder that is renamed is saved path by path, and its files keep a single name", async () => {
    const w = bench({ "src/a": "A", "src/deep/b": "B" });
    expect(await w.statesAfter("mv src lib; echo >>lib/a; gzip lib/deep/b")).toMatchObject({
      src: "(folder)",
      "src/a": "A",
      "src/deep/b": "B",
      lib: null,
      "lib/a": null,
      "lib/deep/b.gz": null,
    });
  });

  test("a move into a folder leaves that folder's files alone", async () => {
    const w = bench({ "src/a": "A", "old/a": "other" });
    expect(await w.statesAfter("mv src old; gzip old/a")).toMatchObject({ "src/a": "A", "old/a": "other" });
  });

  test("a deleted file costs a link, which is safe from a write under another name", async () => {
    const w = bench({ big: "big", one: "shared" });
    fs.linkSync(`${w.cwd}/one`, `${w.cwd}/two`);
    const { ino } = fs.statSync(`${w.cwd}/big`);
    expect(await w.statesAfter("rm big one; echo more >>two")).toEqual({ big: "big", one: "shared", two: "shared" });
    expect(fs.statSync(path.join(w.folder, readJournal(w.folder)[0].before.saved)).ino).toBe(ino);
  });

  test("a file is found through /proc, /dev/fd and a name that is not UTF-8", async () => {
    const w = bench({ a: "A", b: "B" });
    fs.writeFileSync(Buffer.from(`${w.cwd}/caf\xe9`, "latin1"), "C");
    const states = await w.statesAfter("exec 5<a; echo >/dev/fd/5; echo >/proc/self/cwd/b; rm caf*");
    expect(states).toEqual({ a: "A", b: "B", "caf\udce9": "C" });
  });

  test("what the user writes meanwhile is not in it, and a later change of theirs can be told", async () => {
    const w = bench({ ours: "1", mine: "1" });
    w.record();
    const running = w.run("echo 2 >ours; until [ -e go ]; do sleep 0.02; done");
    await eventually(() => expect(readJournal(w.folder).at(-1)?.after).toBe(stampOf(`${w.cwd}/ours`)));
    for (const name of ["mine", "ours", "go"]) fs.writeFileSync(`${w.cwd}/${name}`, "the user's");
    await running;
    await w.run("echo 3 >ours");
    expect(await w.states()).toEqual({ ours: "1" });
    const [, left, again] = readJournal(w.folder);
    expect(again.stamp).not.toBe(left.after);
    expect(fs.readFileSync(path.join(w.folder, again.before.saved), "utf8")).toBe("the user's");
  });

  test.each([
    ["goes on writing other files", "echo 2 >ours; until [ -e go ]; do echo >log; sleep 0.02; done"],
    ["had it open for a while", "(sleep 0.7; echo 2) >ours; until [ -e go ]; do sleep 0.02; done"],
    ["computes after a rename", `perl -e 'open F, ">ours"; close F; rename "log", "old"; 1 until -e "go"'`],
  ])("a file is stamped although its command %s", async (_, command) => {
    const w = bench({ ours: "1", log: "" });
    w.record();
    const running = w.run(command);
    await eventually(() =>
      expect(readJournal(w.folder)).toContainEqual({ file: `${w.cwd}/ours`, after: stampOf(`${w.cwd}/ours`) }),
    );
    fs.writeFileSync(`${w.cwd}/go`, "");
    await running;
  });

  test("a file that a job opened before the recording is saved as it begins", async () => {
    const w = bench({ log: "earlier\n" });
    await w.run("exec 5>>log; (until [ -e go ]; do sleep 0.02; done; echo later >&5; setsid touch done) &");
    w.record();
    expect(await w.owner.isQuiet()).toBe(false);
    fs.writeFileSync(`${w.cwd}/go`, "");
    await eventually(() => expect(fs.existsSync(`${w.cwd}/done`)).toBe(true));
    expect(await w.states()).toEqual({ log: "earlier\n", done: null });
  });

  test("openat2 is seen, and io_uring is not to be had", async () => {
    const w = bench({ a: "A" });
    const script = `my ($name, $how, $ring) = ("a", pack("Q3", 513, 0, 0), "\\0" x 120);
      syscall(437, -100, $name, $how, 24) >= 0 or die; syscall(425, 1, $ring) < 0 && $!{ENOSYS} or die`;
    expect(await w.statesAfter(`perl -e '${script}'`)).toEqual({ a: "A" });
  });

  test.runIf(process.arch === "x64")("a 32-bit program works, and leaves word that it was not followed", async () => {
    const w = bench();
    // The smallest program for i386: a file header, one segment, and a call to exit.
    const header = [0x464c457f, 0x10101, 0, 0, 0x30002, 1, 0x8048054, 52, 0, 0, 0x200034, 1, 0];
    const segment = [1, 0, 0x8048000, 0x8048000, 92, 92, 5, 4096];
    const exit = [0xdb31c031, 0x9080cd40];
    fs.writeFileSync(`${w.cwd}/old`, new Uint32Array([...header, ...segment, ...exit]), { mode: 0o755 });
    await w.statesAfter("./old");
    expect(readJournal(w.folder)).toEqual([{ gap: expect.stringMatching(/old changed is not known/) }]);
  });

  test("a journal that cannot be written stops no command, and says so", async () => {
    const w = bench({ a: "A" });
    w.record({ folder: `${w.cwd}/.keep/journal` });
    expect(await w.run("rm a")).toMatchObject({ exitCode: 0 });
    expect((await w.owner.stopRecording()).problem).toMatch(/ENOTDIR/);
  });

  test("a command learns of refusals by the kernel and by the session, which come before the change", async () => {
    const w = bench({ guarded: "old" });
    w.owner.review = ({ kind }) => (kind === "remove" ? "Not that one." : undefined);
    const command = "rm guarded; echo new >>guarded; touch ~/new; mkdir -p ~; rm -f ~/none; echo >/dev/null";
    const {
      scrutiny,
      finish: _,
      ...launch
    } = await w.sandbox.confine({ argv: ["sh", "-c", command], cwd: w.cwd, env: w.env });
    const request = { ...launch, scrutiny: { ...scrutiny, reviewed: "guarded$" } };
    const { denied } = await (await w.owner.start(request, () => {})).ended;
    expect(fs.readFileSync(`${w.cwd}/guarded`, "utf8")).toBe("oldnew\n");
    expect(denied).toEqual([
      { kind: "remove", path: `${w.cwd}/guarded`, reason: "Not that one." },
      { kind: "write", path: `${w.home}/new` },
    ]);
  });
});

test("copies are limited, but not what is deleted or moved", () => {
  const cwd = scratchFolder({ large: "12345", deleted: "12345", moved: "12345", first: "123", second: "123" });
  const folder = `${cwd}/journal`;
  const journal = new Journal({ folder }, { file: 4, total: 5 });
  const fates = { large: "write", deleted: "remove", moved: "move", first: "write", second: "write" };
  for (const [name, fate] of Object.entries(fates)) journal.save(`${cwd}/${name}`, fate);
  fs.rmSync(`${cwd}/deleted`);
  fs.renameSync(`${cwd}/moved`, `${cwd}/away`);
  journal.settle();
  expect(firstStates(folder, cwd)).toEqual({
    large: "(lost: it is too large to copy)",
    deleted: "12345",
    moved: "12345",
    first: "123",
    second: "(lost: too much had been copied already)",
  });
  fs.appendFileSync(`${cwd}/away`, "6");
  expect(firstStates(folder, cwd).moved).toMatch(/lost/);
});

test("a file whose removal failed does not stay linked to its saved content", () => {
  const cwd = scratchFolder({ a: "old" });
  const journal = new Journal({ folder: `${cwd}/journal` });
  journal.save(`${cwd}/a`, "remove");
  journal.settle();
  fs.writeFileSync(`${cwd}/a`, "the user's");
  expect(firstStates(`${cwd}/journal`, cwd)).toEqual({ a: "old" });
});

test.each(["/caf\xc3\xa9/\xff\xfe/\xf0\x9f\x92\x80", "/plain"])("the name %j survives JSON", (latin1) => {
  const bytes = Buffer.from(latin1, "latin1");
  expect(Buffer.from(nativePath(JSON.parse(JSON.stringify(decodeWithStrays(bytes)))))).toEqual(bytes);
});
