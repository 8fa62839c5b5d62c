import fs from "node:fs";
import { sleep } from "../../base/sleep.ts";
import type { Reaper, ReaperOptions } from "../spawner.ts";
import { Job } from "./job.ts";

const PAUSES_MS = [10, 40, 150, 300, 500];

/** Windows has no process groups, so each is a job object. A folder is deleted only if Belay lives to do it. */
export function startJobReaper({ folder, keepsJobs }: ReaperOptions): Reaper {
  const jobs = new Map<number, Job>();
  const release = (): void => {
    for (const job of keepsJobs ? [] : jobs.values()) job.terminate();
  };
  const watch = (groups: Iterable<number>): void => {
    for (const [group, job] of jobs) if (job.isEmpty && jobs.delete(group)) job.close();
    for (const group of groups) if (!jobs.has(group)) jobs.set(group, new Job(group, { endsWithUs: !keepsJobs }));
  };
  const isAlive = (group: number): boolean => jobs.get(group)?.isEmpty === false;
  return {
    watch,
    isAlive,
    release,
    stop: (group) => jobs.get(group)?.terminate(),
    async reap() {
      release();
      for (const pause of PAUSES_MS) if ([...jobs.keys()].some(isAlive)) await sleep(pause);
      watch([]);
      if (folder) await fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
