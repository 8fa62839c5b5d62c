import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { scratchFolder, writeFiles } from "../../../test/support/folders.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { beginRecording, finishRecording } from "./recorder.ts";
import { Timeline } from "./timeline.ts";

test("a move past a pruned checkpoint changes no file", async () => {
  const [cwd, agentDir] = [scratchFolder({ a: "0" }), scratchFolder()];
  const history = SessionManager.inMemory(cwd);
  const ids = [];
  for (const content of ["1", "2"]) {
    const recording = await beginRecording(history, agentDir, history.getLeafId());
    recording.include(`${cwd}/a`);
    writeFiles(cwd, { a: content });
    await finishRecording(history, recording);
    ids.push(recording.id);
  }
  fs.rmSync(`${agentDir}/belay/checkpoints/${ids[0]}`, { recursive: true });
  await expect(new Timeline(history, agentDir).restoreFiles(null)).rejects.toThrow("No file was changed");
  expect(fs.readFileSync(`${cwd}/a`, "utf8")).toBe("2");
});

test("a run that was killed is not blamed for what happens after the next prompt", async () => {
  const [cwd, agentDir] = [scratchFolder({ a: "0", mine: "0" }), scratchFolder()];
  const history = SessionManager.inMemory(cwd);
  await (await (await beginRecording(history, agentDir, null)).snapshots()).beforeCommand(false);
  writeFiles(cwd, { a: "1" });
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  const next = await beginRecording(history, agentDir, history.getLeafId()).finally(() => now.mockRestore());
  await finishRecording(history, next);
  fs.rmSync(`${cwd}/mine`);
  expect((await new Timeline(history, agentDir).undo()).files).toMatchObject({
    restored: ["a"],
    kept: [],
    unsaved: [],
  });
});

test("a message that steered a prompt is no later prompt, and one before a job's last entry is", async () => {
  const [cwd, agentDir] = [scratchFolder({ a: "0" }), scratchFolder()];
  const history = SessionManager.inMemory(cwd);
  const say = (content) => history.appendMessage({ role: "user", content, timestamp: 0 });
  say("go");
  const recording = await beginRecording(history, agentDir, null);
  recording.include(`${cwd}/a`);
  writeFiles(cwd, { a: "1" });
  say("steer");
  await finishRecording(history, recording, { goesOn: true });
  say("a question");
  await finishRecording(history, recording);
  expect((await new Timeline(history, agentDir).undo()).files.notes).toEqual([
    expect.stringContaining("1 later prompt"),
  ]);
});
