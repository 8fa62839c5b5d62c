// What /proc says about processes. Any of them may end while it is being read.
import fs from "node:fs";

function orElse<Value>(fallback: Value, read: () => Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

const textOf = (file: string, encoding: BufferEncoding = "utf8"): string =>
  orElse("", () => fs.readFileSync(file, encoding));
const namesIn = (folder: string): string[] => orElse([], () => fs.readdirSync(folder));
const filtersOf = (pid: string): number => Number(/^Seccomp_filters:\s(\d+)/m.exec(textOf(`/proc/${pid}/status`))?.[1]);

/** Each thread's list of children, held open, as it was when no descendant was filtered. */
let calm: { fd: number; text: string }[] = [];
const listBytes = Buffer.alloc(4096);

const reread = (fd: number): string =>
  listBytes.toString("latin1", 0, fs.readSync(fd, listBytes, 0, listBytes.length, 0));

function descendantsOf(pid: string, except: string, lists: Map<string, string>): string[] {
  const children = namesIn(`/proc/${pid}/task`).flatMap((thread) => {
    const list = `/proc/${pid}/task/${thread}/children`;
    const text = textOf(list);
    lists.set(list, text);
    return text.split(" ").filter(Boolean);
  });
  return children.flatMap((child) => (child === except ? [] : [child, ...descendantsOf(child, except, lists)]));
}

/** True only if there is no filtered process. Most commands leave none, and to see that costs a tenth of the walk. */
export const isCalm = (): boolean =>
  calm.length > 0 && orElse(false, () => calm.every(({ fd, text }) => reread(fd) === text));

/** The descendants that this process's seccomp filter applies to, without one child and what is beneath it. */
export function filteredProcesses(except?: number): string[] {
  const [inherited, lists] = [filtersOf("self"), new Map<string, string>()];
  const filtered = descendantsOf("self", String(except), lists).filter((pid) => filtersOf(pid) > inherited);
  if (filtered.length === 0 && except === undefined) {
    for (const { fd } of calm) if (fd >= 0) fs.closeSync(fd);
    calm = [...lists].map(([list, text]) => ({ fd: orElse(-1, () => fs.openSync(list, "r")), text }));
  }
  return filtered;
}

function descriptorsForWriting(pid: string): Buffer[] {
  return namesIn(`/proc/${pid}/fd`).flatMap((fd) =>
    orElse([], () => {
      // The link's own mode tells how the file was opened.
      const link = `/proc/${pid}/fd/${fd}`;
      return fs.lstatSync(link).mode & fs.constants.S_IWUSR ? [fs.readlinkSync(link, "buffer")] : [];
    }),
  );
}

/** The files that a process can change with no further system call that names them. */
export function filesOpenForWriting(pid: string): Buffer[] {
  const mapped = [...textOf(`/proc/${pid}/maps`, "latin1").matchAll(/^\S+ .w.s [^/\n]*(\/.*)/gm)];
  return [...descriptorsForWriting(pid), ...mapped.map(([, file = ""]) => Buffer.from(file, "latin1"))];
}

/** Who has each file open for writing, among all the processes that this one may inspect. */
export function programsByOpenFile(): Map<string, string> {
  const pids = namesIn("/proc").filter((name) => /^\d+$/.test(name));
  const nameOf = (pid: string): string => `${textOf(`/proc/${pid}/comm`).trim()} (process ${pid})`;
  return new Map(pids.flatMap((pid) => descriptorsForWriting(pid).map((file) => [file.toString(), nameOf(pid)])));
}

/** Whether a thread is running or waiting for a disk, so that its last system call may not have had its effect yet. */
export function isBusy(thread: number): boolean {
  return /^State:\s[RD]/m.test(textOf(`/proc/${thread}/status`));
}

export function programOf(thread: number): string {
  return orElse(textOf(`/proc/${thread}/comm`).trim(), () => fs.readlinkSync(`/proc/${thread}/exe`));
}
