// Since when the model has been able to write each folder. What is older than that cannot be the model's work.
import path from "node:path";
import { isWithin } from "./paths.ts";
import { appendRecord, readRecords } from "./records.ts";

/** File times come from a coarse clock, which lags the one that programs read. */
const CLOCK_LAG_MS = 20;

interface Opening {
  folder: string;
  at: number;
}

const fileIn = (stateDir: string): string => path.join(stateDir, "opened.jsonl");

/** Tells when a sandbox first opened a real path to the model, or infinity if none has. */
export function openingTimes(stateDir: string): (target: string) => number {
  let openings: Partial<Opening>[] | undefined;
  return (target) => {
    openings ??= readRecords<Opening>(fileIn(stateDir));
    return earliest(openings, target);
  };
}

/** Call it before the first write, so that it holds whatever happens to this process. */
export function noteOpened(stateDir: string, folders: string[]): void {
  const known = readRecords<Opening>(fileIn(stateDir));
  for (const folder of folders) {
    if (Number.isFinite(earliest(known, folder))) continue;
    appendRecord(fileIn(stateDir), { folder, at: Date.now() - CLOCK_LAG_MS });
  }
}

function earliest(openings: Partial<Opening>[], target: string): number {
  return openings.find(({ folder }) => folder && isWithin(target, folder))?.at ?? Number.POSITIVE_INFINITY;
}
