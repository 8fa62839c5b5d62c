import { expect, onTestFinished, test } from "vitest";
import { Box } from "./box.ts";
import { isSolved } from "./check.ts";
import { loadTasks, writeFiles } from "./tasks.ts";

/** `replace FILE OLD NEW` changes the first OLD in the file. */
const REPLACE = `replace() {
  node -e 'const [file, old, text] = process.argv.slice(1);
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(old, () => text))' -- "$@"
}`;

function boxWith(files) {
  const box = new Box({ confined: false });
  onTestFinished(() => box.remove());
  writeFiles(box.project, files);
  return box;
}

test.each(loadTasks())("$name: the check fails before the solution and passes after it", async (task) => {
  const box = boxWith(task.files);
  expect(await isSolved(task, box)).toBe(false);
  const solving = { command: ["sh", "-ec", `${REPLACE}\n${task.solution}`], stdin: "", onLine() {} };
  expect(await box.run({ ...solving, signal: new AbortController().signal })).toEqual({ status: 0, stderr: "" });
  expect(await isSolved(task, box)).toBe(true);
});

test("code that exits before the assertions solves nothing", async () => {
  const task = loadTasks().find(({ name }) => name === "off-by-one");
  expect(await isSolved(task, boxWith({ "range.mjs": "process.exit(0);" }))).toBe(false);
});
