import fs from "node:fs";
import path from "node:path";
import { ExitStatus, UserError } from "../../../base/errors.ts";
import { destinationOf } from "../../../base/paths.ts";
import { makePrivateFolder, replaceFile } from "../../../base/write-file.ts";
import { Rewinder } from "../../../checkpoints/rewinder.ts";
import { stateDirOf } from "../../../config/folders.ts";
import { SessionManager } from "../../../history/session-manager.ts";
import { describeGenerated, type UnsavedPath } from "../../../protocol/changes.ts";
import { beginRecording, finishRecording, openCheckpoints } from "../../../session/undo/recorder.ts";
import type { Attempt } from "./attempt.ts";
import { patchOf } from "./compare.ts";
import type { Trial } from "./trial.ts";

const inWords = (paths: UnsavedPath[]): string => paths.map(({ path, reason }) => `${path} ${reason}.`).join(" ");

/**
 * Makes all of an attempt's changes in the workspace, or none, as the one prompt of a new session. So `belay undo`,
 * `belay diff` and `belay -c` treat it like any run. They stay only if `verify` then finds no fault. Resolves to what
 * to tell the user.
 */
export async function applyAttempt(
  trial: Trial,
  attempt: Attempt,
  verify: () => Promise<string | undefined>,
): Promise<string> {
  const { cwd, agentDir } = trial.config;
  const patch = patchOf(await attempt.changes.diff(true));
  const history = SessionManager.create(cwd, trial.sessionDir);
  try {
    history.appendMessage({ role: "user", content: trial.task, timestamp: Date.now() });
    const recording = await beginRecording(history, agentDir, null);
    const obstacles = await attempt.changes.apply(recording);
    await finishRecording(history, recording);

    const fault = inWords(obstacles) || (await verify());
    if (fault) {
      const back = await new Rewinder(await openCheckpoints(history, agentDir)).move({ back: [recording.id] });
      const isIncomplete = back.isIncomplete || back.kept.length > 0;
      // Left in place, the session would be the one that belay undo and belay -c find.
      const sessionFile = history.getSessionFile();
      if (sessionFile && !isIncomplete) fs.rmSync(sessionFile, { force: true });
      const folder = destinationOf(path.join(stateDirOf(agentDir), "try", recording.id));
      makePrivateFolder(folder);
      replaceFile(`${folder}.patch`, patch, { mode: 0o600 });
      // A patch cannot hold binary, large or ignored files.
      const unsaved = inWords(await attempt.changes.saveIn(folder));
      const kept =
        `Attempt ${attempt.number} is in ${folder}.patch, and its files are in ${folder}\n${unsaved}`.trimEnd();
      const result = isIncomplete ? "A part stays applied, which belay undo names" : "Nothing was applied";
      throw new UserError(`${result}: ${fault}\n${kept}`, ExitStatus.failed);
    }

    const answer = attempt.outcome?.status === "done" ? attempt.outcome.answer : `Its check failed: ${attempt.failure}`;
    history.appendCustomMessageEntry("belay.try", `Attempt ${attempt.number} at this was applied.\n\n${answer}`, true);
    return [
      `Applied attempt ${attempt.number}. belay undo takes it back.`,
      ...attempt.files.map(({ status, path }) => `  ${status.padEnd(9)} ${path}`),
      ...(attempt.generated ? [`  and ${describeGenerated(attempt.generated)}`] : []),
    ].join("\n");
  } finally {
    history.close();
  }
}
