import fs from "node:fs";
import fc from "fast-check";
import sqlite from "node-sqlite3-wasm";
import { expect, test } from "vitest";
import { scratchFolder, writeFiles } from "../../../test/support/folders.ts";
import { storedSession, user } from "../../../test/support/history.ts";
import { tryLock } from "../../base/lock.ts";
import { searchSessions } from "./search.ts";
import { INDEX_NAME } from "./session-index.ts";

function library() {
  const root = scratchFolder({ "sessions/a/notes.jsonl": "not a session\n" });
  const cafe = storedSession(["Plan the café menu", "Espresso first, in C++"], `${root}/sessions/a`, "/a");
  const tokyo = storedSession(["東京の天気を調べて", "Plan for rain"], `${root}/sessions/b`, "/b");
  fs.utimesSync(cafe.file, 1000, 1000);
  const search = (words, more) =>
    searchSessions({ sessionsRoot: `${root}/sessions`, stateDir: `${root}/state`, words, ...more });
  const folders = async (...args) => (await search(...args)).map(({ cwd }) => cwd);
  return { root, cafe, tokyo, search, folders, index: `${root}/state/search/${INDEX_NAME}` };
}

test("finds sessions that hold every word, newest first", async () => {
  const { cafe, search, folders, index } = library();
  const found = await Promise.all(["", "plan", "CAFE espr", "天気", "++", "menu rain"].map((words) => folders(words)));
  expect(found).toEqual([["/b", "/a"], ["/b", "/a"], ["/a"], ["/b"], ["/a"], []]);
  expect([await folders("plan", { cwd: "/a" }), await folders("", { limit: 1 })]).toEqual([["/a"], ["/b"]]);
  expect(await search(["espresso"])).toMatchObject([
    {
      path: cafe.file,
      firstMessage: "Plan the café menu",
      messageCount: 2,
      snippet: expect.stringContaining("menu Espresso"),
    },
  ]);
  expect(fs.statSync(index).mode & 0o077).toBe(0);
});

test("finds symbols as they are written, and any word inside text without spaces", async () => {
  const { tokyo, search, folders } = library();
  tokyo.history.appendMessage(user("cheap «deal»: 東京でReactを使う"));
  const found = await Promise.all(["c++", "c#", "«", "react", "でreactを", "気天"].map((words) => folders(words)));
  expect(found).toEqual([["/a"], [], ["/b"], ["/b"], ["/b"], []]);
  expect((await search("react"))[0].snippet).toContain("東京でReactを使う");
});

test("keeps no word of a session that was deleted", async () => {
  const { cafe, folders, index } = library();
  cafe.history.appendMessage(user("zzpassphrase"));
  expect(await folders("zzpassphrase")).toEqual(["/a"]);
  fs.rmSync(cafe.file);
  await folders();
  expect(fs.readFileSync(index).includes("passphrase")).toBe(false);
});

test("a listing reads only the sessions that it gives, and a later search reads the rest", async () => {
  const { tokyo, search, folders, index } = library();
  // Too long to be listed without the index.
  fs.truncateSync(tokyo.file, 9 * 2 ** 20);
  expect(await search("", { limit: 1 })).toMatchObject([{ cwd: "/b", messageCount: 2 }]);
  expect(fs.readFileSync(index).includes("Espresso")).toBe(false);
  expect([await folders("espresso", { cwd: "/b" }), await folders("espresso", { limit: 1 })]).toEqual([[], ["/a"]]);
});

test.each([undefined, "/a", "/none"])("the first few of the folder %s need no index, and are the same", async (cwd) => {
  const { cafe, search, index } = library();
  cafe.history.appendSessionInfo("Bakery");
  const few = await search("", { cwd, limit: 5 });
  expect(fs.existsSync(index)).toBe(false);
  expect(few).toEqual(await search("", { cwd }));
});

test("follows the files as they grow and go", async () => {
  const { cafe, tokyo, folders } = library();
  await folders();
  cafe.history.appendMessage(user("croissant"));
  cafe.history.appendSessionInfo("Bakery");
  fs.rmSync(tokyo.file);
  expect([await folders("bakery croissant"), await folders("rain")]).toEqual([["/a"], []]);
});

test.each([
  ["deleted", ({ index }) => fs.rmSync(index)],
  ["garbage", ({ index }) => fs.writeFileSync(index, "garbage".repeat(999))],
  ["cut short", ({ index }) => fs.truncateSync(index, 5000)],
  [
    "from an earlier release",
    ({ index }) => {
      const database = new sqlite.Database(index);
      database.exec("DELETE FROM said; PRAGMA user_version = 1");
      database.close();
    },
  ],
  ["left locked by a crash", ({ index }) => fs.mkdirSync(`${index}.lock`)],
  ["in use", ({ index }) => tryLock(index)],
  [
    "impossible to write",
    ({ root }) => [fs.rmSync(`${root}/state`, { recursive: true }), writeFiles(root, { state: "" })],
  ],
])("works with an index that is %s", async (_, spoil) => {
  const shelf = library();
  await shelf.folders();
  spoil(shelf);
  expect(await shelf.folders("rain")).toEqual(["/b"]);
});

test("words are never query syntax", async () => {
  const { folders } = library();
  expect(await folders("plan OR nothing")).toEqual([]);
  const words = fc.oneof(fc.string(), fc.string({ unit: "binary" }));
  await fc.assert(
    fc.asyncProperty(words, async (text) => Array.isArray(await folders(text))),
    { numRuns: 60 },
  );
});
