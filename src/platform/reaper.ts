import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { isAlive, SYSTEM_PATH } from "../base/process.ts";
import type { Reaper, ReaperOptions } from "./spawner.ts";
import { SYSTEM } from "./system.ts";
import { startJobReaper } from "./windows/reaper.ts";

/**
 * Each line of input lists the process groups that are alive. When the input ends, which the kernel sees to even if
 * Belay is killed, the script ends those groups. Where /proc exists it also ends every process whose environment
 * matches $1, which finds those that left their group, as daemons do. They get a second to clean up.
 * Last, it deletes the folder $2, if there is one.
 */
const SCRIPT = `
while read -r line; do groups=$line; done
marker=$1 folder=$2
[ -z "$folder" ] || trap 'chmod -R u+rwX "$folder"; rm -rf "$folder"' EXIT
member="\\) [^Z] [0-9]+ ($(echo \${groups:-none} | tr ' ' '|')) "
strays() {
  for file in $(grep -lsxz "$marker" /proc/[0-9]*/environ); do
    grep -qsE "$member" "\${file%environ}stat" || echo "$file"
  done | cut -d/ -f3
}
# macOS signals a group's members one by one, so a shell could see its command die and start the next. So all pause first.
signal() {
  none=1
  for group in $groups; do
    [ -d /proc/self ] || kill -s STOP -- "-$group"
    kill -s "$1" -- "-$group" && none=0
    [ -d /proc/self ] || kill -s CONT -- "-$group"
  done
  for stray in $(strays); do kill -s "$1" "$stray" && none=0; done
  return $none
}
# A zombie takes signals too, and some containers never collect theirs.
alive() {
  if [ -d /proc/self ]; then grep -qsE "$member" /proc/[0-9]*/stat || [ -n "$(strays)" ]; else (for group in $groups; do kill -s 0 -- "-$group" && exit 0; done; exit 1); fi
}
signal TERM || exit 0
for pause in 0.01 0.04 0.15 0.3 0.5; do sleep $pause; alive || exit 0; done
signal KILL
`;

export function startReaper(options: ReaperOptions): Reaper {
  if (!SYSTEM.isPosix) return startJobReaper(options);
  const { marker, mark = ".*", folder, keepsJobs } = options;
  return {
    ...(keepsJobs ? { watch() {}, release() {}, async reap() {} } : startScript(`${marker}=${mark}`, folder)),
    isAlive: (group) => isAlive(-group),
    stop(group, ownMark) {
      const script = startScript(`${marker}=${ownMark}`);
      script.watch([group]);
      script.release();
    },
  };
}

/** `marker` is a basic regular expression for one whole `NAME=value` entry. */
function startScript(marker: string, folder = ""): Pick<Reaper, "watch" | "release" | "reap"> {
  const child = spawn("/bin/sh", ["-c", SCRIPT, "belay-reaper", marker, folder], {
    cwd: "/",
    env: { PATH: SYSTEM_PATH, LC_ALL: "C" },
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  // An owner hears no "exit" event, so the end of the script's output tells that it has finished.
  const output = (child.stdout as Socket).unref();
  const input = (child.stdin as Socket).on("error", () => {}).unref();
  const gone = new Promise<void>((resolve) => output.resume().on("close", () => resolve()));
  child.on("error", () => {}).unref();
  let told = "";
  return {
    watch(groups) {
      const line = [...groups].join(" ");
      if (line !== told) input.write(`${line}\n`);
      told = line;
    },
    release: () => void input.end(),
    reap() {
      output.ref();
      input.end();
      return gone;
    },
  };
}
