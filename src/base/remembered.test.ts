import fs from "node:fs";
import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { scratchFolder } from "../../test/support/folders.ts";
import { destinationOf } from "./paths.ts";
import { entriesIn, entryAt, exists, smallText } from "./peek.ts";
import { Remembered } from "./remembered.ts";
import { sleep } from "./sleep.ts";

const NAMES = ["a", "b", "link"];
const PATHS = NAMES.flatMap((one) => [one, ...NAMES.map((other) => `${one}/${other}`), `${one}/../b`]);
const LOOKS = [
  exists,
  smallText,
  (file) => destinationOf(file),
  (file) => entriesIn(file).map(({ name }) => name),
  (file) => entryAt(file)?.ino,
  (file) => [exists(`${file}/a`), entryAt(file)?.mode],
];
const CHANGES = {
  write: (file, other) => fs.writeFileSync(file, other),
  mkdir: (file) => fs.mkdirSync(file),
  remove: (file) => fs.rmSync(file, { recursive: true }),
  rename: (file, other) => fs.renameSync(file, other),
  chmod: (file) => fs.chmodSync(file, 0o700),
  relink(file, other) {
    fs.rmSync(file, { recursive: true, force: true });
    fs.symlinkSync(other, file);
  },
};

it("gives what looking again would, after any change", async () => {
  const name = fc.constantFrom(...PATHS);
  const change = fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), name, name);
  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 4, maxLength: 4 }), async (changes) => {
      const root = scratchFolder({ "a/a": "1", "a/b/a": "2", b: "3" });
      fs.symlinkSync("a/b", `${root}/link`);
      const questions = PATHS.flatMap((one) => LOOKS.map((look) => [() => look(`${root}/${one}`), new Remembered()]));
      for (const [kind, one, other] of changes) {
        // Nothing is remembered of a file that has only just changed.
        await sleep(25);
        // The second time, it notes which folders have not changed.
        for (const [ask, answer] of [...questions, ...questions]) answer.get(ask);
        try {
          CHANGES[kind](`${root}/${one}`, `${root}/${other}`);
        } catch {}
        expect(questions.map(([ask, answer]) => answer.get(ask))).toEqual(questions.map(([ask]) => ask()));
      }
    }),
    { numRuns: 25 },
  );
});

it("works a value out again only for another key, or a change that it rests on", () => {
  const root = scratchFolder({ read: "1", seen: "1" });
  const work = vi.fn(() => [smallText(`${root}/read`), exists(`${root}/seen`), exists(`${root}/absent/inner`)]);
  const value = new Remembered();
  vi.setSystemTime(Date.now() + 60_000);
  value.get(work);
  vi.useRealTimers();
  for (const name of ["seen", "other"]) fs.writeFileSync(`${root}/${name}`, "2");
  value.get(work);
  expect(work).toHaveBeenCalledTimes(1);
  value.get(work, "another");
  expect(work).toHaveBeenCalledTimes(2);
});
