import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { workspace } from "../../test/support/checkpoints.ts";
import { confinedBench, MECHANISMS } from "../../test/support/confined.ts";
import { scratchFolder } from "../../test/support/folders.ts";
import { attributesOf, setAttributes } from "../platform/attributes.ts";

test.each([
  ["only gives it a new time", "a", ["touch -d 2001-01-01 a"]],
  ["rewrites it as it was", "a", ["cp a b; mv b a"]],
  ["does that, before another changes it", "a", ["cp a b; mv b a", "echo 3 >>a"]],
  ["changes it where no snapshot looks", "../outside", ["echo 3 >>../outside"]],
])("between snapshots, an edited file stays the run's if a command %s", async (_, name, commands) => {
  const w = workspace({}, { cwd: `${scratchFolder({ "work/a": "1", outside: "1" })}/work` });
  const recording = await w.open().begin();
  recording.include(`${w.cwd}/${name}`);
  w.sh(`echo 2 >${name}`);
  recording.settle();
  for (const command of commands) {
    await w.beginCommand(recording);
    w.sh(command);
    await (await recording.snapshots()).afterCommand();
  }
  await recording.finish();
  expect([await w.undo(recording.id), w.text(name)]).toMatchObject([{ kept: [], unsaved: [] }, "1"]);
});

describe.each(MECHANISMS.slice(0, 1))("under %s", (mechanism) => {
  function project(setUp) {
    const bench = confinedBench(mechanism);
    const w = workspace({}, { cwd: bench.cwd });
    w.sh(setUp);
    async function run(...commands) {
      const recording = await w.open().begin();
      bench.owner.record(recording.target());
      for (const command of commands) expect(await bench.run(`set -e; ${command}`)).toMatchObject({ exitCode: 0 });
      await bench.owner.stopRecording();
      await recording.finish();
      return recording.id;
    }
    return { ...w, run };
  }

  test.each([
    ["a folder that moved and left a link", "mkdir lib; touch lib/a lib/b", ["mv lib new; ln -s new lib; echo >lib/a"]],
    ["a file that was written under both its names", "echo 0 >b; ln b a", ["echo 1 >>b; echo 2 >>a"]],
    ["the same in two commands", "echo 0 >b; ln b a", ["echo 1 >>b", "echo 2 >>a"]],
    ["a write through a new hard link", "echo 0 >a", ["ln a b", "echo 1 >>b"]],
    ["the longest name", `echo 0 >${"n".repeat(255)}`, ["echo 1 | tee n*"]],
    [
      "an ignored file that kept its size and time",
      "echo vendor >.gitignore; mkdir vendor; echo 1.0 >vendor/v; touch -d 1985-10-26 vendor/v",
      ["echo 1.1 >vendor/v; touch -d 1985-10-26 vendor/v"],
    ],
  ])("undo and redo are exact for %s", async (_, setUp, commands) => {
    const w = project(setUp);
    const before = w.picture();
    const id = await w.run(...commands);
    const after = w.picture();
    expect([(await w.undo(id)).kept, w.picture()]).toEqual([[], before]);
    expect([(await w.redo(id)).kept, w.picture()]).toEqual([[], after]);
  });

  test("a gap in the journal leaves an undo incomplete, and nothing is removed", async () => {
    const w = project("echo 1 >a");
    const tooDeep = `for (1..20) { mkdir "d" x 250; chdir "d" x 250 or die } open my $file, ">", "unseen"`;
    const id = await w.run(`echo 2 | tee a new; cd $TMPDIR; perl -e '${tooDeep}'; rm -rf ddd*`);
    expect([await w.undo(id), w.has("new")]).toMatchObject([{ restored: ["a"], isIncomplete: true }, true]);
    expect([(await w.undo(id, { force: true })).isIncomplete, w.has("new")]).toEqual([undefined, false]);
  });

  test("a deleted log comes back although its program went on writing", async () => {
    const w = project("echo one >log");
    const descriptor = fs.openSync(`${w.cwd}/log`, "a");
    const id = await w.run("rm log");
    fs.writeSync(descriptor, "two\n");
    fs.closeSync(descriptor);
    expect(await w.undo(id)).toMatchObject({ unsaved: [], notes: [expect.stringContaining("log came back as last")] });
    expect(w.text("log")).toBe("one\ntwo\n");
  });

  test("recover brings back a file where a folder is now, and keeps the folder's content in turn", async () => {
    const w = project("mkdir -p a/b; echo old >a/b/c");
    const { receipt } = await w.undo(await w.run("rm -r a; echo new >a"));
    const recovered = await w.rewinder().recover(receipt);
    expect(w.text("a")).toBe("new\n");
    await w.rewinder().recover(recovered.receipt);
    expect(w.text("a/b/c")).toBe("old\n");
  });

  test("looking for a folder's files does not touch the file that took its place", async () => {
    const w = project("mkdir a; touch a/b");
    await w.run("rm -r a; touch a; sleep 0.05; touch later");
    const [a, later] = ["a", "later"].map((name) => fs.statSync(`${w.cwd}/${name}`).ctimeMs);
    expect(a).toBeLessThan(later);
  });

  test("groups and extended attributes go back, and come again", async () => {
    const w = project("mkdir d; touch a b d/c; chgrp -R 1 b d || true");
    const names = ["a", "b", "d", "d/c"];
    for (const name of names) setAttributes(`${w.cwd}/${name}`, { "user.note": btoa(name) });
    const traits = (...files) => [
      w.sh(`stat -c %g ${files.join(" ")}`),
      files.map((f) => attributesOf(`${w.cwd}/${f}`)),
    ];
    const before = traits(...names);
    expect(before[1][0]).toMatchObject({ "user.note": btoa("a") });
    const id = await w.run("echo 1 >>a; rm -f b; echo 1 >b; rm -r d");
    const after = traits("a", "b");
    await w.undo(id);
    expect(traits(...names)).toEqual(before);
    await w.redo(id);
    expect(traits("a", "b")).toEqual(after);
  });
});
