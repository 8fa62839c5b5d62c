import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assistant, calling, result, seen, usageOf, user } from "../../../test/support/history.ts";
import { SessionManager } from "../session-manager.ts";
import { estimateContextTokens, estimateTextTokens, estimateTokens } from "./estimate.ts";
import { DEFAULT_COMPACTION_SETTINGS, outputLimitsFor, scaleCompaction, shouldCompact } from "./limits.ts";
import { prepareBranchSummary, prepareCompaction } from "./plan.ts";
import { compact, summarizeBranch } from "./summarize.ts";

const model = { contextWindow: 8000, maxTokens: 1000 };
const keeping = (keepRecentTokens) => ({ ...scaleCompaction({}, model), keepRecentTokens });
const words = (count) => "word ".repeat(count);

function sessionOf(...messages) {
  const history = SessionManager.inMemory();
  return { history, ids: messages.map((message) => history.appendMessage(message)) };
}

/** A summariser that answers with `reply`, and refuses what `tokensOf` says is over `window`. */
function server(reply = () => assistant("NOTES"), { window = Infinity, tokensOf = estimateTextTokens, stated } = {}) {
  const prompts = [];
  const refused = [];
  const ask = async ({ systemPrompt, messages: [{ content }] }, { maxTokens }) => {
    const fits = tokensOf(systemPrompt + content) + maxTokens <= window;
    (fits ? prompts : refused).push(content);
    const failure = { kind: "overflow", contextWindow: stated };
    return fits ? reply(prompts.length) : assistant([], { stopReason: "error", failure });
  };
  return { prompts, refused, ask };
}

async function compactNow(history, settings, options) {
  const done = await compact(prepareCompaction(history, settings), { model, ask: server().ask, ...options });
  history.appendCompaction(done.summary, done.firstKeptEntryId, done.tokensBefore, done.details, false, done.usage);
  return done;
}

describe("sizes", () => {
  test("digits and other scripts cost more than English", () => {
    const [english, digits, chinese] = ["word", "1234", "上下文窗"].map((text) => estimateTextTokens(text.repeat(100)));
    expect([english, digits, chinese]).toEqual([100, 300, 400]);
  });

  test("reported usage counts until a compaction or an edit voids it", () => {
    const failed = assistant([], { usage: usageOf(9), stopReason: "error" });
    const { history, ids } = sessionOf(user("a"), assistant("b", { usage: usageOf(5000) }), failed);
    expect(estimateContextTokens(history, () => 700)).toBe(5000 + estimateTokens(failed));
    for (const change of [
      () => history.appendContextEdit(ids[0], null),
      () => history.appendCompaction("s", ids[1], 1),
    ]) {
      history.branch(ids[2]);
      change();
      expect(estimateContextTokens(history, () => 700)).toBeLessThan(800);
    }
  });

  test("defaults shrink for small windows only, and chosen values stand", () => {
    expect(scaleCompaction({}, { contextWindow: 128_000 })).toMatchObject(DEFAULT_COMPACTION_SETTINGS);
    expect(outputLimitsFor(128_000)).toEqual({ maxLines: 2000, maxBytes: 51_200 });
    expect(scaleCompaction(DEFAULT_COMPACTION_SETTINGS, model)).toMatchObject({
      reserveTokens: 2000,
      keepRecentTokens: 1333,
    });
    expect(scaleCompaction({ reserveTokens: 5000 }, model).reserveTokens).toBe(5000);
    expect(scaleCompaction({ reserveTokens: 9000, keepRecentTokens: 9000 }, model)).toMatchObject({
      reserveTokens: 2000,
      keepRecentTokens: 3000,
    });
    expect(shouldCompact(9000, 8000, scaleCompaction({ enabled: false }, model))).toBe(false);
  });
});

describe("the cut", () => {
  test("never parts a call from its result, and loses no message", () => {
    const steps = fc.array(fc.record({ sizes: fc.array(fc.nat(900), { maxLength: 3 }), isInterrupted: fc.boolean() }));
    const property = fc.property(steps, fc.nat(3000), (plan, keep) => {
      const messages = plan.flatMap(({ sizes, isInterrupted }, step) => {
        if (sizes.length === 0) return [user(`request ${step}`)];
        const calls = assistant(sizes.flatMap((_, n) => calling(`${step}.${n}`).content));
        const aside = isInterrupted ? [{ role: "custom", content: "aside" }] : [];
        return [calls, ...aside, ...sizes.map((size, n) => result(`${step}.${n}`, words(size)))];
      });
      const { history } = sessionOf(...messages);
      const prepared = prepareCompaction(history, keeping(keep));
      if (!prepared) return;
      history.appendCompaction("summary", prepared.firstKeptEntryId, 1);
      const kept = history.buildSessionContext().messages.slice(1);
      expect([...prepared.messagesToSummarize, ...prepared.turnPrefixMessages, ...kept]).toEqual(messages);
      const calls = kept.flatMap((message) =>
        message.role === "assistant" ? message.content.map(({ id }) => id) : [],
      );
      expect(kept.flatMap((message) => message.toolCallId ?? [])).toEqual(calls);
    });
    fc.assert(property);
  });

  test("splits a long turn, drops a step that cannot fit, and always keeps a new prompt", () => {
    const turn = (size) => sessionOf(user("task"), calling("1"), result("1", words(size)));
    const { history, ids } = turn(500);
    expect(prepareCompaction(history, keeping(5000))).toBeUndefined();
    expect(prepareCompaction(history, keeping(100))).toMatchObject({ isSplitTurn: true, firstKeptEntryId: ids[1] });
    expect(prepareCompaction(turn(9000).history, keeping(100)).firstKeptEntryId).toBeNull();
    const prompt = history.appendMessage(user(words(9000)));
    expect(prepareCompaction(history, keeping(100))).toMatchObject({ isSplitTurn: false, firstKeptEntryId: prompt });
  });
});

describe("the summary", () => {
  const work = (turns) =>
    Array.from({ length: turns }, (_, n) => [user(`step-${n} ${words(200)}`), assistant(words(200))]).flat();

  test("builds on the last, and carries the user's words and the files", async () => {
    const touch = (name, path, isError) => [
      calling(path, name, name === "edit" ? { file_path: path } : { path }),
      result(path, "", isError),
    ];
    const { history } = sessionOf(
      user("keep vendor/ as is"),
      ...touch("read", "a"),
      ...touch("read", "b"),
      assistant("ok"),
    );
    const { ask, prompts } = server((n) => assistant(`NOTES-${n}`));
    await compactNow(history, keeping(1), { ask });
    for (const message of [user("use tabs"), ...touch("edit", "b"), ...touch("write", "c", true), assistant("ok")])
      history.appendMessage(message);
    const { summary, details } = await compactNow(history, keeping(1), { ask, customInstructions: "mind the dates" });
    expect(prompts[1]).toMatch(/<earlier-notes>\nNOTES-1\n<\/earlier-notes>.*mind the dates/s);
    expect(details).toMatchObject({
      readFiles: ["a"],
      modifiedFiles: ["b"],
      requests: ["keep vendor/ as is", "use tabs"],
    });
    expect(summary).toMatch(/^NOTES-2.*keep vendor\/ as is.*use tabs/s);
  });

  test("keeps the first and the newest requests when they do not all fit", async () => {
    const { summary } = await compactNow(sessionOf(...work(30)).history, keeping(1));
    expect(summary).toMatch(/step-0 .*step-29 /s);
    expect(estimateTextTokens(summary)).toBeLessThan(900);
  });

  test("is asked for in requests that fit, whatever the history holds", async () => {
    const { history } = sessionOf(user("字".repeat(50_000)), ...work(200));
    const { ask, prompts, refused } = server(() => assistant(words(780), { usage: usageOf(1) }), { window: 8000 });
    const { usage } = await compactNow(history, keeping(1), { ask, customInstructions: words(9000) });
    expect([refused.length, prompts.length, usage.input]).toEqual([0, 8, 8]);
    expect(prompts.at(-1)).toContain("step-199");
  });

  test.each([undefined, 4000])("is asked for again, smaller, after an overflow that states %s", async (stated) => {
    const { ask, refused } = server(undefined, { window: 4000, stated });
    const large = { contextWindow: 200_000, maxTokens: 16_000 };
    expect((await compactNow(sessionOf(...work(20)).history, keeping(1), { ask, model: large })).summary).toMatch(
      /^NOTES/,
    );
    expect(refused.length).toBeGreaterThan(0);
  });

  test.each([
    [/empty/, server(() => assistant(" \n"))],
    [/cut off/, server(() => assistant("half", { stopReason: "length" }))],
    [/no credit/, server(() => assistant("half", { stopReason: "error", errorMessage: "no credit" }))],
    [/cancelled/, server(() => assistant("half", { stopReason: "aborted" }))],
    [/too small/, server(undefined, { window: 10 })],
  ])("is refused with %s", async (reason, { ask }) => {
    await expect(compactNow(sessionOf(...work(2)).history, keeping(1), { ask })).rejects.toThrow(reason);
  });

  test("lets an 8,000-token model that pays a token a digit work for 200 steps", async () => {
    const tokensOf = (text) => Math.ceil(text.length / 4 + text.replace(/[^\d\n]/g, "").length * 0.75);
    const { ask } = server(() => assistant(words(400)), { window: 8000, tokensOf });
    const { history } = sessionOf(user("never touch vendor"));
    const settings = scaleCompaction({}, model);
    const overhead = 2000;
    for (let step = 0; step < 200; step++) {
      if (
        shouldCompact(
          estimateContextTokens(history, () => overhead),
          8000,
          settings,
        )
      )
        await compactNow(history, settings, { ask });
      const sent = overhead + tokensOf(seen(history).join(""));
      expect(sent + model.maxTokens).toBeLessThanOrEqual(8000);
      history.appendMessage({ ...calling(`${step}`), usage: usageOf(sent) });
      history.appendMessage(result(`${step}`, "1234\n".repeat(outputLimitsFor(8000).maxBytes / 5)));
    }
    expect(seen(history)[0]).toContain("never touch vendor");
  });
});

test("a branch summary covers only what is left behind", async () => {
  const { history, ids } = sessionOf(user("shared"), assistant("other"));
  history.branch(ids[0]);
  history.appendMessage(calling("1", "write", { path: "tried.txt" }));
  history.appendMessage(result("1", "written"));
  expect(prepareBranchSummary(history, history.getLeafId()).messages).toEqual([]);
  const prepared = prepareBranchSummary(history, ids[1]);
  const { ask, prompts } = server();
  const { summary, details } = await summarizeBranch(prepared, { model, ask });
  expect([prepared.commonAncestorId, details.modifiedFiles]).toEqual([ids[0], ["tried.txt"]]);
  expect(prompts[0]).not.toMatch(/User: shared|Assistant: other/);
  history.branchWithSummary(ids[1], summary, details);
  expect(seen(history)).toEqual(["shared", "other", summary]);
});

test("thinking that was left in the text is no summary", async () => {
  const { history } = sessionOf(user("one"), assistant("ok"), user("two"), assistant("ok"));
  const saying = (text) =>
    compactNow(
      history,
      keeping(1),
      server(() => assistant(text)),
    );
  await expect(saying("<think>hmm</think>\n")).rejects.toThrow(/empty/);
  expect((await saying("<think>hmm</think>\nNOTES")).summary).toMatch(/^NOTES/);
});
