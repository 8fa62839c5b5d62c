import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { messageOf, UserError } from "../src/base/errors.ts";
import type { Setup } from "./attempt.ts";
import { canConfine } from "./box.ts";
import { loadTasks, type Task } from "./tasks.ts";

const USAGE = `Usage: npm run eval -- [OPTIONS] -- COMMAND [ARGUMENTS]

  --models FILE    A models.json for the agent
  --env NAME       Pass this variable, such as a key, to the agent (repeats)
  --task NAME      Run only this task (repeats)
  --max-turns N    Model turns for each task (default 20)
  --max-seconds N  Time for each task (default 300)
  --out FILE       Write each attempt, with its messages, as a line of JSON
  --unconfined     Run without bubblewrap: the model's commands can change any of your files

Example: npm run eval -- --env OPENAI_API_KEY -- node dist/cli.js --model openai/gpt-5`;

const FLAGS = {
  models: { type: "string" },
  env: { type: "string", multiple: true },
  task: { type: "string", multiple: true },
  "max-turns": { type: "string", default: "20" },
  "max-seconds": { type: "string", default: "300" },
  out: { type: "string" },
  unconfined: { type: "boolean" },
} as const;

export interface Options {
  setup: Setup;
  tasks: Task[];
  /** An open file for the attempts. */
  out?: number;
}

export function readOptions(args: string[]): Options {
  const { values, positionals } = orExplain(USAGE, () => parseArgs({ args, options: FLAGS, allowPositionals: true }));
  const { models, out, unconfined } = values;
  if (positionals.length === 0) throw new UserError(USAGE);
  if (!unconfined && !canConfine())
    throw new UserError("bubblewrap (bwrap) does not run here. Install it, or use a container and pass --unconfined.");
  const setup: Setup = {
    command: commandOf(positionals),
    config: models ? { "models.json": orExplain("Check --models.", () => fs.readFileSync(models, "utf8")) } : {},
    env: Object.fromEntries((values.env ?? []).map((name) => [name, variable(name)])),
    maxTurns: positiveInteger("--max-turns", values["max-turns"]),
    maxSeconds: positiveInteger("--max-seconds", values["max-seconds"]),
    confined: !unconfined,
  };
  const tasks = chooseTasks(values.task);
  return { setup, tasks, out: out ? orExplain("Check --out.", () => fs.openSync(out, "w")) : undefined };
}

function orExplain<Result>(advice: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    throw new UserError(`${messageOf(error)}\n${advice}`);
  }
}

function commandOf(words: string[]): string[] {
  const command = words.map(anchored);
  if (spawnSync("sh", ["-c", 'command -v "$1"', "sh", ...command]).status !== 0)
    throw new UserError(`There is no program "${words[0]}". Give its path, or put it on the PATH.`);
  return command;
}

/** The agent runs in another folder, where a path like dist/cli.js would name nothing. */
function anchored(word: string): string {
  return word.includes("/") && fs.existsSync(word) ? path.resolve(word) : word;
}

function variable(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new UserError("--env takes the name of a variable that is set. Export it first.");
  return value;
}

function positiveInteger(flag: string, text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text))
    throw new UserError(`${flag} takes a whole number from 1 to 999999, not "${text}".`);
  return Number(text);
}

function chooseTasks(names: string[] | undefined): Task[] {
  const tasks = loadTasks();
  const known = tasks.map((task) => task.name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new UserError(`No task is named "${unknown}". Choose from: ${known.join(", ")}.`);
  return tasks.filter((task) => names?.includes(task.name) ?? true);
}
