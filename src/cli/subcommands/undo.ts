import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import { ExitStatus, UserError } from "../../base/errors.ts";
import { ellipsized, formatAge, singleSpaced } from "../../base/format.ts";
import { isWithin } from "../../base/paths.ts";
import { plainText } from "../../base/plain-text.ts";
import { statsAt } from "../../base/stats.ts";
import { Checkpoints } from "../../checkpoints/checkpoints.ts";
import { nameIn } from "../../checkpoints/paths.ts";
import { Rewinder } from "../../checkpoints/rewinder.ts";
import { stateDirOf } from "../../config/folders.ts";
import { loadProjectConfig } from "../../config/project.ts";
import type { ConfigLocation } from "../../config/settings.ts";
import { belongsTo, headerOf, sessionFilesIn } from "../../history/locate.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { tell } from "../../modes/headless/diagnostics.ts";
import {
  afterwordsOf,
  describeGenerated,
  type Restoration,
  type UndoChoices,
  type UndoStep,
} from "../../protocol/changes.ts";
import { locateSession, sessionDirOf } from "../../session/navigation/session-folders.ts";
import { Timeline } from "../../session/undo/timeline.ts";
import { hostOfFile } from "../hosting/attach.ts";
import { openHosted } from "../hosting/hosts.ts";
import { formatTable, say } from "../print.ts";
import type { Runnable } from "./subcommand.ts";

const HELP = `Usage: belay undo | redo | diff | recover [ID]

undo takes back the files and the conversation of the last prompt that changed files in this folder, and redo takes
back an undo. A file that you have changed since is named and kept. diff shows that prompt's changes. recover brings
back what an undo replaced or removed; without an ID it lists what there is.

  --dry-run             With undo: show what would be taken back, and change nothing
  --keep PATH           With undo: leave this file or folder as it is
  --take PATH           With undo: take this back although someone else has changed it
  --git                 With undo: also put HEAD, the branch and the index back
  --force               With undo or redo: go on although something cannot be restored
  --all                 With diff: the changes of the whole session
  --full                With diff: lock files and ignored files too
  --session PATH|ID     Use this session
  --session-dir FOLDER  Look for sessions here`;

const OPTIONS = {
  "dry-run": { type: "boolean" },
  keep: { type: "string", multiple: true },
  take: { type: "string", multiple: true },
  git: { type: "boolean" },
  force: { type: "boolean" },
  all: { type: "boolean" },
  full: { type: "boolean" },
  session: { type: "string" },
  "session-dir": { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

const COMMON_FLAGS = ["session", "session-dir"];

/** A flag of another of these commands is refused: a `--dry-run` that was ignored would change files. */
function command(
  ownFlags: (keyof Flags)[],
  act: (flags: Flags, location: ConfigLocation, id?: string) => Promise<number>,
  takesId = false,
): Runnable {
  return {
    async run(args: string[], location: ConfigLocation): Promise<number> {
      const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: takesId });
      if (values.help) return say(HELP);
      const unfit = Object.keys(values).find((name) => ![...ownFlags, ...COMMON_FLAGS].includes(name));
      if (unfit) throw new UserError(`This command does not take --${unfit}. See belay undo --help.`);
      return act(values, location, positionals[0]);
    },
  };
}

export const undo: Runnable = command(["dry-run", "keep", "take", "git", "force"], async (flags, location) => {
  const { file, time } = await latest("changedAt", flags, location);
  const absolute = (names: string[] = []): string[] => names.map((name) => path.resolve(location.cwd, name));
  const given = { keep: absolute(flags.keep), take: absolute(flags.take), git: flags.git, force: flags.force };
  // Right after an undo these ask for what it left, and reach the prompt before only if it left none of that.
  const undone = (flags.git || flags.take) && !flags["dry-run"] ? await latest("undoneAt", flags, location) : undefined;
  if (undone?.file && undone.time > time) {
    const { redo } = await inSession(undone.file, location, true, (timeline) => timeline.preview());
    const files = redo && (await move(undone.file, location, { type: "undo", promptId: redo.promptId, ...given }));
    if (files && (files.notes || files.restored.length + files.kept.length + files.unsaved.length > 0))
      return report(`Went on undoing: ${titleOf(redo)}`, files, headerOf(undone.file)?.cwd ?? "", given);
  }
  if (!file)
    throw new UserError("There is nothing to undo: no session has changed a file in this folder.", ExitStatus.failed);
  const { undo: step } = await inSession(file, location, true, (timeline) => timeline.preview());
  const doubtful = step?.doubtful?.filter(({ isKept }) => !isKept) ?? [];
  if (doubtful.length > 0) {
    say("These changed while a command ran, so some may be someone else's:");
    say(doubtful.map((one, index) => `  ${index + 1}. ${one.path}`).join("\n"));
  }
  if (step && flags["dry-run"]) return say(describeStep(step));
  const choices = step && process.stdin.isTTY && process.stdout.isTTY ? await ask(step, given) : given;
  if (!choices) return say("Nothing was changed.");
  const files = await move(file, location, { type: "undo", promptId: step?.promptId, ...choices });
  const heading = `${files.isIncomplete ? "Partly undid" : "Undid"}: ${titleOf(step)}`;
  return report(heading, files, headerOf(file)?.cwd ?? "", choices);
});

export const redo: Runnable = command(["force"], async (flags, location) => {
  const { file } = await latest("undoneAt", flags, location);
  if (!file)
    throw new UserError("There is nothing to redo: no session in this folder ends in an undo.", ExitStatus.failed);
  const files = await move(file, location, { type: "redo", force: flags.force });
  return report(files.isIncomplete ? "Partly redone." : "Redone.", files, headerOf(file)?.cwd ?? "");
});

export const diff: Runnable = command(["all", "full"], async (flags, location) => {
  const { file } = await latest("changedAt", flags, location);
  if (!file) {
    tell("No session has changed a file in this folder.");
    return ExitStatus.done;
  }
  const { files, generated } = await inSession(file, location, true, (timeline) =>
    timeline.diff(flags.all ? "session" : "last", flags.full),
  );
  const patches = files.map(({ patch }) => patch).join("");
  process.stdout.write(process.stdout.isTTY ? plainText(patches) : patches);
  return generated ? say(`Also ${singleSpaced(describeGenerated(generated))}`) : ExitStatus.done;
});

export const recover: Runnable = command(
  [],
  async (_, { cwd, agentDir }, id) => {
    const checkpoints = new Checkpoints({ cwd, stateDir: stateDirOf(agentDir) });
    const rewinder = new Rewinder(checkpoints);
    if (id !== undefined) return report("Recovered.", await rewinder.recover(id), cwd);
    const rows = rewinder.receipts().map(({ id, time, files }) => {
      return [id, formatAge(time), ellipsized(files.map((file) => nameIn(checkpoints.root, file)).join(", "), 80)];
    });
    return say(
      rows.length > 0 ? formatTable([["ID", "When", "Files"], ...rows]) : "No undo has replaced a file in this folder.",
    );
  },
  true,
);

const titleOf = (step: UndoStep | null): string => ellipsized(singleSpaced(step?.prompt ?? ""), 100);

function describeStep(step: UndoStep): string {
  return [
    `Would undo: ${titleOf(step)}`,
    ...step.files.map(({ status, path }) => `  ${status.padEnd(9)} ${path}`),
    ...(step.generated ? [`  and ${describeGenerated(step.generated)}`] : []),
    ...(step.git ? [step.git.summary] : []),
  ].join("\n");
}

/** Undefined if the user declines. */
async function ask({ doubtful = [], git }: UndoStep, given: UndoChoices): Promise<UndoChoices | undefined> {
  const listed = doubtful.filter(({ isKept }) => !isKept);
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  try {
    const answer =
      listed.length > 0 ? await terminal.question('Undo all of them? Type "y", or the numbers to keep: ') : "y";
    const kept = /^y(es)?$/i.test(answer.trim())
      ? []
      : answer
          .trim()
          .split(/[\s,]+/)
          .map((number) => listed[Number(number) - 1]?.path);
    if (!kept.every((name) => name !== undefined)) return undefined;
    const question = `${plainText(git?.summary ?? "")} Put that back too? [y/N] `;
    const movesGit = given.git || (git?.canGoBack && /^y(es)?$/i.test((await terminal.question(question)).trim()));
    return { ...given, keep: [...(given.keep ?? []), ...kept], git: movesGit };
  } catch {
    // Ctrl+C or Ctrl+D.
    return undefined;
  } finally {
    terminal.close();
  }
}

async function move(
  file: string,
  location: ConfigLocation,
  order: UndoChoices & { type: "undo" | "redo"; promptId?: string },
): Promise<Restoration> {
  const located = await hostOfFile(location.agentDir, file);
  if (!located)
    return (await inSession(file, location, false, (timeline) => timeline[order.type](order.promptId, order))).files;
  const session = await openHosted(located);
  return (await session.send(order).finally(() => session.close())).files;
}

function report(heading: string, files: Restoration, cwd: string, { keep = [] }: UndoChoices = {}): number {
  const isChosen = (name: string): boolean =>
    keep.some((one) => isWithin(path.resolve(cwd, name), path.resolve(cwd, one)));
  const isThere = (name: string): boolean => statsAt(path.resolve(cwd, name)) !== undefined;
  say(
    [
      heading,
      ...files.restored.map((name) => `  ${isThere(name) ? "restored" : "removed "}  ${name}`),
      ...files.kept.map(
        (name) => `  kept      ${name} (${isChosen(name) ? "as you asked" : "changed by someone else"})`,
      ),
      ...files.unsaved.map((one) => `  not restored ${one.path} (${one.reason})`),
      ...afterwordsOf(files),
      ...(files.isIncomplete ? ["With --force it goes on without what cannot be restored."] : []),
    ].join("\n"),
  );
  return files.isIncomplete ? ExitStatus.failed : ExitStatus.done;
}

/** The session that was named, or the one of this folder in which `event` happened last. */
async function latest(
  event: "changedAt" | "undoneAt",
  flags: Flags,
  location: ConfigLocation,
): Promise<{ file?: string; time: number }> {
  const config = loadProjectConfig(location);
  const choices = { sessionDir: flags["session-dir"] };
  const files =
    flags.session === undefined
      ? sessionFilesIn(sessionDirOf(config, choices))
      : [locateSession(flags.session, config, choices)];
  const newestFirst = files
    .map((file) => ({ file, modified: fs.statSync(file).mtimeMs }))
    .sort((a, b) => b.modified - a.modified);
  let best: { file?: string; time: number } = { time: 0 };
  for (const { file, modified } of newestFirst) {
    // Nothing in a session can have happened after its file was last written.
    if (modified < best.time) break;
    if (flags.session === undefined && !belongsTo(headerOf(file) ?? { cwd: "" }, location.cwd)) continue;
    const time = await inSession(file, location, true, async (timeline) => timeline[event] ?? 0);
    if (time > best.time) best = { file, time };
  }
  return best;
}

async function inSession<T>(
  file: string,
  { agentDir }: ConfigLocation,
  readOnly: boolean,
  use: (timeline: Timeline) => Promise<T>,
): Promise<T> {
  const history = SessionManager.open(file, { readOnly });
  return use(new Timeline(history, agentDir)).finally(() => history.close());
}
