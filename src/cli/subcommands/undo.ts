import fs from "node:fs";
import { parseArgs } from "node:util";
import { ExitStatus, UserError } from "../../base/errors.ts";
import { plainText } from "../../base/plain-text.ts";
import { loadProjectConfig } from "../../config/project.ts";
import type { ConfigLocation } from "../../config/settings.ts";
import { belongsTo, headerOf, sessionFilesIn } from "../../history/locate.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { tell } from "../../modes/headless/diagnostics.ts";
import type { Restoration } from "../../protocol/changes.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { Timeline } from "../../session/moving/timeline.ts";
import { sessionDirOf } from "../../session/storage.ts";
import { locateSession } from "../history.ts";
import { hostOfFile } from "../hosting/attach.ts";
import { openHosted } from "../hosting/hosts.ts";
import { say } from "../print.ts";
import type { Runnable } from "../subcommands.ts";

const HELP = `Usage: belay undo | redo | diff [--all]

undo takes back the files and the conversation of the last prompt that changed files in this folder, and redo takes
back an undo. A file that you have changed since is named and kept. diff shows that prompt's changes.

  --all                 With diff: the changes of the whole session
  --session PATH|ID     Use this session
  --session-dir FOLDER  Look for sessions here`;

const OPTIONS = {
  all: { type: "boolean" },
  session: { type: "string" },
  "session-dir": { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

/** How many of a folder's newest sessions are searched for something to act on. */
const SESSIONS_SEARCHED = 20;

interface Action {
  applies(timeline: Timeline): boolean;
  readOnly?: boolean;
  nothingToDo: string;
  perform(timeline: Pick<Timeline, "undo" | "redo" | "diff">, all: boolean): Promise<number>;
}

export const undo = runnable({
  applies: (timeline) => timeline.canUndo,
  nothingToDo: "There is nothing to undo: no recent session has changed a file in this folder.",
  async perform(timeline) {
    const { files, editorText = "" } = await timeline.undo();
    return reportRestoration(`Undid: ${editorText.split("\n")[0]?.slice(0, 100)}`, files);
  },
});

export const redo = runnable({
  applies: (timeline) => timeline.canRedo,
  nothingToDo: "There is nothing to redo: no session in this folder ends in an undo.",
  perform: async (timeline) => reportRestoration("Redone.", (await timeline.redo()).files),
});

export const diff = runnable({
  applies: (timeline) => timeline.canUndo,
  readOnly: true,
  nothingToDo: "No recent session has changed a file in this folder.",
  async perform(timeline, all) {
    const { files } = await timeline.diff(all ? "session" : "last");
    const patches = files.map(({ patch }) => (patch.endsWith("\n") ? patch : `${patch}\n`)).join("");
    process.stdout.write(process.stdout.isTTY ? plainText(patches) : patches);
    return ExitStatus.done;
  },
});

function runnable(action: Action): Runnable {
  return {
    async run(args: string[], location: ConfigLocation): Promise<number> {
      const { values } = parseArgs({ args, options: OPTIONS });
      if (values.help) return say(HELP);
      const file = candidates(values, location).find((candidate) => appliesTo(action, candidate, location));
      if (!file && action.readOnly) {
        tell(action.nothingToDo);
        return ExitStatus.done;
      }
      if (!file)
        throw new UserError(
          `${action.nothingToDo} For one older than the last ${SESSIONS_SEARCHED}, use --session.`,
          ExitStatus.failed,
        );
      const located = action.readOnly ? undefined : await hostOfFile(location.agentDir, file);
      if (located) return performInHost(action, await openHosted(located));
      const history = SessionManager.open(file, { readOnly: action.readOnly });
      return action
        .perform(new Timeline(history, location.agentDir), values.all === true)
        .finally(() => history.close());
    },
  };
}

function performInHost(action: Action, handle: SessionHandle): Promise<number> {
  const timeline = {
    undo: () => handle.send({ type: "undo" }),
    redo: () => handle.send({ type: "redo" }),
    diff: () => handle.send({ type: "get_diff" }),
  };
  return action.perform(timeline, false).finally(() => handle.close());
}

/** The session that was named, or this folder's, newest first. */
function candidates(values: { session?: string; "session-dir"?: string }, location: ConfigLocation): string[] {
  const config = loadProjectConfig(location);
  const choices = { sessionDir: values["session-dir"] };
  if (values.session !== undefined) return [locateSession(values.session, config, choices)];
  return sessionFilesIn(sessionDirOf(config, choices))
    .map((file) => ({ file, modified: fs.statSync(file).mtimeMs }))
    .sort((a, b) => b.modified - a.modified)
    .map(({ file }) => file)
    .filter((file) => belongsTo(headerOf(file) ?? { cwd: "" }, location.cwd))
    .slice(0, SESSIONS_SEARCHED);
}

function appliesTo(action: Action, file: string, { agentDir }: ConfigLocation): boolean {
  const history = SessionManager.open(file, { readOnly: true });
  try {
    return action.applies(new Timeline(history, agentDir));
  } finally {
    history.close();
  }
}

function reportRestoration(heading: string, { restored, kept, unsaved }: Restoration): number {
  return say(
    [
      heading,
      ...restored.map((path) => `  ${fs.existsSync(path) ? "restored" : "removed "}  ${path}`),
      ...kept.map((path) => `  kept      ${path} (changed since the run)`),
      ...unsaved.map(({ path, reason }) => `  not saved ${path} (${reason})`),
    ].join("\n"),
  );
}
