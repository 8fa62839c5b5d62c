import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { scratchFolder } from "../../test/support/folders.ts";
import {
  assistant,
  calling,
  closedAfterTest,
  reopen,
  result,
  seen,
  storedSession,
  usageOf,
  user,
} from "../../test/support/history.ts";
import { findSession, sessionDirFor } from "./locate.ts";
import { convertToLlm } from "./messages.ts";
import { importSession, SessionManager } from "./session-manager.ts";

const withoutRecaps = (text) => text.replace(/,"recap":.*/g, "}");

describe("the file", () => {
  test("appears with the first message, private and complete", () => {
    const { history, file } = storedSession([], path.join(scratchFolder(), "new"));
    history.appendModelChange("local", "big");
    expect(fs.existsSync(path.dirname(file))).toBe(false);
    history.appendMessage(user("hello"));
    const lines = fs.readFileSync(file, "utf8").trimEnd().split("\n");
    expect(lines.map((line) => JSON.parse(line).type)).toEqual(["session", "model_change", "message"]);
    expect([file, path.dirname(file)].map((name) => fs.statSync(name).mode & 0o777)).toEqual([0o600, 0o700]);
    history.close();
    expect(fs.readdirSync(path.dirname(file))).toEqual([path.basename(file)]);
  });

  test("has one writer under any name, and any number of readers", () => {
    const { history, file, folder } = storedSession(["a"]);
    fs.symlinkSync(file, `${folder}/link.jsonl`);
    expect(() => SessionManager.open(`${folder}/link.jsonl`)).toThrow(/in use.*--fork/);
    const reader = SessionManager.open(file, { readOnly: true });
    expect(seen(reader)).toEqual(["a"]);
    expect(() => reader.appendMessage(user("b"))).toThrow(/reading only/);
    expect(seen(reopen(history))).toEqual(["a"]);
  });

  test("says so when it was replaced while in use, and can still be cloned", () => {
    const { history, file } = storedSession(["a", "b"]);
    fs.rmSync(file);
    expect(() => history.appendMessage(user("c"))).toThrow(/deleted or replaced/);
    expect(seen(closedAfterTest(history.forkBranch(history.getLeafId())))).toEqual(["a", "b"]);
  });

  test("starts at a path that is free or empty, unless it is only to be read", () => {
    const folder = scratchFolder({ "empty.jsonl": "" });
    expect(() => SessionManager.open(`${folder}/none.jsonl`, { readOnly: true })).toThrow(/no session at/);
    for (const name of ["none.jsonl", "empty.jsonl"]) {
      const history = SessionManager.open(`${folder}/${name}`);
      history.appendMessage(user(name));
      expect(seen(reopen(history))).toEqual([name]);
    }
  });

  test("keeps lines longer than a block, in any script", () => {
    const texts = ["é".repeat(400_000), "😀\u2028".repeat(100_000), "end"];
    const { history, file, folder } = storedSession(texts);
    expect(seen(reopen(history))).toEqual(texts);
    expect(seen(closedAfterTest(SessionManager.forkFrom(file, "/other", folder)))).toEqual(texts);
  });
});

describe("the context", () => {
  test("keeps the identity of messages, converted ones too", () => {
    const { history } = storedSession();
    const first = user("a");
    history.appendCustomMessageEntry("note", "n", true);
    history.appendMessage(first);
    history.appendContextEdit(history.appendMessage(assistant("b")), { content: "edited" });
    const before = convertToLlm(history.buildSessionContext().messages);
    history.appendCompaction("summary", history.getBranch()[0].id, 1);
    const after = convertToLlm(history.buildSessionContext().messages);
    expect(before[1]).toBe(first);
    for (const [index, message] of before.entries()) expect(after[index + 1]).toBe(message);
  });

  test("applies edits on their own branch only", () => {
    const { history, ids } = storedSession(["a", "b", "c"]);
    history.appendContextEdit(ids[0], null);
    history.appendContextEdit(ids[1], { content: "B" });
    expect(seen(history)).toEqual(["B", "c"]);
    history.branch(ids[2]);
    expect(seen(history)).toEqual(["a", "b", "c"]);
  });

  test("holds only the newest summary, even when it keeps an older one's entries", () => {
    const { history, ids } = storedSession(["a", "b", "c"]);
    history.appendCompaction("one", ids[1], 1);
    history.appendCompaction("two", ids[2], 1);
    expect(seen(history)).toEqual(["two", "c"]);
    expect(() => history.appendCompaction(" ", null, 1)).toThrow(/empty summary/);
    history.appendCompaction("three", null, 1);
    expect(seen(reopen(history))).toEqual(["three"]);
  });

  test("leaves out system messages and unknown entries, which the file and its forks keep", () => {
    const { history, ids } = storedSession(["a"]);
    const foreign = [
      { type: "message", id: "s", parentId: ids[0], message: { role: "system", content: "prompt" } },
      { novel: [1], type: "future", id: "f", parentId: "s" },
    ];
    const opened = reopen(history, (text) => text + foreign.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    const fork = closedAfterTest(opened.forkBranch("f"));
    expect([seen(fork), opened.warnings]).toEqual([["a"], []]);
    expect(fork.getEntries().slice(1)).toEqual(foreign);
  });
});

describe("a long session", () => {
  function long() {
    const { history, ids } = storedSession(["first"]);
    history.appendSessionInfo("Named early");
    history.appendThinkingLevelChange("high");
    history.appendCustomEntry("state", 7);
    for (let turn = 0; turn < 200; turn++) {
      const start = history.appendMessage({ ...calling("c"), usage: usageOf(10, 0.5) });
      history.appendMessage(result("c", "x".repeat(50_000)));
      if (turn % 10 === 9) history.appendCompaction(`to ${turn}`, start, 1, undefined, false, usageOf(1, 1));
    }
    return { history, ids };
  }
  const factsOf = (history) => [
    history.getSessionName(),
    history.getThinkingLevel(),
    history.getModel(),
    history.lastCustomEntry("state")?.data,
    history.lastCustomEntry("absent"),
  ];
  const facts = ["Named early", "high", { provider: "local", modelId: "small" }, 7, undefined];

  test("resumes by reading only its end", () => {
    const { history } = long();
    const reads = vi.spyOn(fs, "readSync");
    const opened = reopen(history);
    expect([factsOf(opened), opened.totalCost(), seen(opened)[0]]).toEqual([facts, 120, "to 199"]);
    expect(opened.totals()).toMatchObject({
      userMessages: 1,
      toolCalls: 200,
      totalMessages: 401,
      tokens: { total: 2020 },
    });
    const bytes = reads.mock.results.reduce((sum, read) => sum + read.value, 0);
    reads.mockRestore();
    expect(bytes).toBeLessThan(1_000_000);
  });

  test("gives the same facts when another program compacted it", () => {
    const opened = reopen(long().history, withoutRecaps);
    expect([factsOf(opened), opened.totalCost()]).toEqual([facts, undefined]);
    expect([opened.totals().cost, opened.totalCost()]).toEqual([120, 120]);
  });

  test("reads ahead while it is written to, and then needs the file no more", () => {
    const { history } = long();
    const expected = history.getEntries();
    const opened = reopen(history);
    vi.useFakeTimers();
    opened.readAhead();
    vi.advanceTimersToNextTimer();
    const id = opened.appendMessage(user("meanwhile"));
    vi.runAllTimers();
    vi.useRealTimers();
    const reads = vi.spyOn(fs, "readSync");
    expect(opened.getEntries()).toEqual([...expected, expect.objectContaining({ id })]);
    expect(reads).not.toHaveBeenCalled();
    reads.mockRestore();
  });

  test("still reaches what lies behind a compaction", () => {
    const { history, ids } = long();
    expect([...history.recentBranch("custom")].map((entry) => entry.data)).toEqual([7]);
    history.branch(ids[0]);
    history.appendMessage(assistant("again"));
    const opened = reopen(history);
    expect([seen(opened), opened.getThinkingLevel()]).toEqual([["first", "again"], undefined]);
    expect(opened.getChildren(ids[0])).toHaveLength(2);
  });
});

describe("forks", () => {
  test("hold one path with its present labels, and count only that path", () => {
    const { history, ids, file } = storedSession(["a", "b"]);
    history.appendLabelChange(ids[1], "stale");
    const base = history.getLeafId();
    history.appendMessage(assistant("left", { usage: usageOf(1, 5) }));
    history.branch(base);
    const leaf = history.appendCompaction("summary", ids[1], 1);
    history.appendLabelChange(ids[1], undefined);
    history.appendLabelChange(ids[0], "start");
    const fork = reopen(history.forkBranch(leaf));
    expect([seen(fork), fork.getHeader().parentSession]).toEqual([["summary", "b"], file]);
    expect(ids.map((id) => fork.getLabel(id))).toEqual(["start", undefined]);
    expect([history.totalCost(), fork.totalCost()]).toEqual([5, 0]);
  });

  test("of nothing make no file, and a manager can move into one", () => {
    const { history, ids, file } = storedSession(["a", "b"]);
    expect(fs.existsSync(history.forkBranch(null).getSessionFile())).toBe(false);
    expect(history.createBranchedSession(ids[0])).not.toBe(file);
    expect(seen(history)).toEqual(["a"]);
    history.setSessionFile(file);
    expect(seen(history)).toEqual(["a", "b"]);
  });

  test("an import keeps its id while that is free", () => {
    const { history, file } = storedSession(["a"]);
    const folder = scratchFolder();
    const [one, two] = [1, 2].map(() => closedAfterTest(importSession(file, "/here", folder)));
    expect([one.getSessionId(), one.getCwd()]).toEqual([history.getSessionId(), "/here"]);
    expect(two.getSessionId()).not.toBe(one.getSessionId());
  });
});

describe("finding sessions", () => {
  test("by id prefers a whole id, then this folder, and never guesses", () => {
    const agentDir = scratchFolder();
    const make = (cwd, id) => {
      const history = closedAfterTest(SessionManager.create(cwd, sessionDirFor(agentDir, cwd), { id }));
      history.appendMessage(user(id));
      return history.getSessionFile();
    };
    const [abc1, , abc, far] = [make("/a", "abc1"), make("/a", "abc2"), make("/b", "abc"), make("/b", "far")];
    const folders = { sessionDir: `${agentDir}/sessions/--a--`, sessionsRoot: `${agentDir}/sessions` };
    expect(["ABC1", "abc", "f"].map((id) => findSession(id, folders))).toEqual([abc1, abc, far]);
    expect(() => findSession("ab", folders)).toThrow(/2 sessions match/);
    expect(() => findSession("zzz", folders)).toThrow(/No session/);
    expect(() => make("/a", "../out")).toThrow(/cannot be a session id/);
  });

  test("the most recent is of this folder, and is a session", async () => {
    const { history, folder } = storedSession(["mine", "reply"]);
    history.close();
    storedSession(["theirs"], folder, "/elsewhere");
    fs.writeFileSync(`${folder}/notes.jsonl`, "{}\n");
    expect(seen(closedAfterTest(SessionManager.continueRecent("/project", folder)))).toEqual(["mine", "reply"]);
    expect(await SessionManager.list("/project", folder)).toMatchObject([{ firstMessage: "mine", messageCount: 2 }]);
    expect(await SessionManager.listAll(folder)).toHaveLength(2);
  });
});

test("after any steps and restarts, a file agrees with its entries held in memory", () => {
  const kinds = [
    "say",
    "say",
    "say",
    "branch",
    "summary",
    "compact",
    "name",
    "level",
    "custom",
    "edit",
    "restart",
    "load",
  ];
  const steps = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.nat()), { maxLength: 40, size: "max" });
  const stateOf = (one) => [
    seen(one),
    one.getSessionName(),
    one.getThinkingLevel(),
    one.getModel(),
    one.totals(),
    one.lastCustomEntry("0"),
  ];
  const property = fc.property(steps, (actions) => {
    let { history, ids } = storedSession(["start"]);
    for (const [kind, n] of actions) {
      const any = ids[n % ids.length];
      const live = history.buildContextEntries();
      if (kind === "branch") history.branch(any);
      if (kind === "say" || kind === "branch") history.appendMessage(assistant(`${n}`, { usage: usageOf(1, 1) }));
      if (kind === "summary") history.branchWithSummary(n % 5 ? any : null, `left ${n}`);
      if (kind === "compact") history.appendCompaction(`to ${n}`, live[n % live.length].id, 1);
      if (kind === "name") history.appendSessionInfo(`${n}`);
      if (kind === "level") history.appendThinkingLevelChange(`${n}`);
      if (kind === "custom") history.appendCustomEntry(`${n % 2}`, n);
      if (kind === "edit") history.appendContextEdit(any, null);
      if (kind === "restart") history = reopen(history);
      if (kind === "load") history.getTree();
      ids.push(history.getLeafId());
    }
    const state = stateOf(history);
    const opened = reopen(history);
    expect(stateOf(opened)).toEqual(state);
    expect(stateOf(SessionManager.inMemory("/project", {}, opened.getEntries()))).toEqual(state);
    opened.close();
  });
  fc.assert(property);
});
