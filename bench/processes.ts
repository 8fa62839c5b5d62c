// What Linux tells about the processes of a world.
import fs from "node:fs";
import type { World } from "./world.ts";

/** Empty for a process that has just ended, or is someone else's. */
function readProc(pid: string, name: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return "";
  }
}

/** Found by their home folder, so that those which have lost their parent count too. */
export function processesOf(world: World): string[] {
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.filter((pid) => readProc(pid, "environ").includes(`HOME=${world.home}\0`));
}

/** The CPU time of all their threads so far. */
export function cpuMsOf(world: World): number {
  const nanoseconds = processesOf(world).flatMap((pid) =>
    fs.readdirSync(`/proc/${pid}/task`).map((id) => Number(readProc(pid, `task/${id}/schedstat`).split(" ")[0])),
  );
  return nanoseconds.reduce((sum, each) => sum + each, 0) / 1e6;
}
