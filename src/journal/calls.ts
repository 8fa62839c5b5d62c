// Which of Linux's system calls change a path, and which path that is.
import fs from "node:fs";
import { decodeWithStrays, nativePath } from "../base/stray-bytes.ts";
import type { CallName, StoppedCall, Trap } from "../platform/linux/seccomp.ts";
import { forgetViews, viewOf } from "../platform/linux/view.ts";
import type { Change } from "./change.ts";

const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_EXCL, O_NOFOLLOW } = fs.constants;
const WRITING = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
const [AT_CWD, AT_NO_FOLLOW, AT_FOLLOW, NO_REPLACE, RENAME_EXCHANGE, AF_UNIX] = [-100, 0x100, 0x400, 1, 2, 1];
/** The path of something that is stored, as a device or a pipe is not. */
const STORED = /^\/(?!dev\/(?!shm\/)|proc\/)/;

/** Reads the path in one argument, relative to the folder whose descriptor is in another, or else to the working one. */
type PathIn = (argument: number, folder?: number, follows?: boolean) => string;
type Reader = (pathIn: PathIn, call: StoppedCall) => Change[];

const one = (kind: Change["kind"], path: string, from?: string): Change[] => [{ kind, path, from }];
const opening = (flags: number, pathIn: PathIn, argument: number, folder?: number): Change[] =>
  flags & WRITING ? one("write", pathIn(argument, folder, !(flags & (O_NOFOLLOW | O_EXCL)))) : [];

/** Installers ask for each file's folders again and again. One that is there already will not change. */
function making(call: StoppedCall, name: string, folder: number): Change[] {
  const isThere = name.startsWith("/") && viewOf(call.pid).shares(name) && fs.existsSync(nativePath(name));
  return isThere ? [] : one("mkdir", resolve(call, name, folder, false));
}

function changingView(): Change[] {
  forgetViews();
  return [];
}

const READERS = {
  openat: (pathIn, call) => opening(call.int(2), pathIn, 1, 0),
  open: (pathIn, call) => opening(call.int(1), pathIn, 0),
  openat2: (pathIn, call) => opening(call.bytes(2, 4).readInt32LE(), pathIn, 1, 0),
  creat: (pathIn) => opening(O_CREAT, pathIn, 0),
  truncate: (pathIn) => opening(O_TRUNC, pathIn, 0),
  mknod: (pathIn) => one("write", pathIn(0)),
  mknodat: (pathIn) => one("write", pathIn(1, 0)),
  mkdir: (_, call) => making(call, decodeWithStrays(call.text(0)), AT_CWD),
  mkdirat: (_, call) => making(call, decodeWithStrays(call.text(1)), call.int(0)),
  rmdir: (pathIn) => one("remove", pathIn(0)),
  unlink: (pathIn) => one("remove", pathIn(0)),
  unlinkat: (pathIn) => one("remove", pathIn(1, 0)),
  symlink: (pathIn) => one("symlink", pathIn(1)),
  symlinkat: (pathIn) => one("symlink", pathIn(2, 1)),
  link: (pathIn) => one("link", pathIn(1), pathIn(0)),
  linkat: (pathIn, call) => one("link", pathIn(3, 2), pathIn(1, 0, (call.int(4) & AT_FOLLOW) !== 0)),
  rename: (pathIn) => one("rename", pathIn(1), pathIn(0)),
  renameat: (pathIn) => one("rename", pathIn(3, 2), pathIn(1, 0)),
  renameat2(pathIn, call) {
    const [from, to] = [pathIn(1, 0), pathIn(3, 2)];
    if (call.int(4) & NO_REPLACE) return [{ kind: "rename", path: to, from, isExclusive: true }];
    return [...one("rename", to, from), ...(call.int(4) & RENAME_EXCHANGE ? one("rename", from, to) : [])];
  },
  chmod: (pathIn) => one("mode", pathIn(0, undefined, true)),
  fchmod: (_, call) => one("mode", resolve(call, "", call.int(0), false)),
  fchmodat: (pathIn) => one("mode", pathIn(1, 0, true)),
  fchmodat2: (pathIn, call) => one("mode", pathIn(1, 0, !(call.int(3) & AT_NO_FOLLOW))),
  utimensat: (pathIn, call) => one("mode", pathIn(1, 0, !(call.int(3) & AT_NO_FOLLOW))),
  chroot: changingView,
  pivot_root: changingView,
  mount: changingView,
  move_mount: changingView,
  connect(_, call) {
    const address = call.bytes(1, call.int(2));
    const [name = ""] = address[0] === AF_UNIX ? address.toString("utf8", 2).split("\0") : [];
    return name ? one("connect", resolve(call, name, AT_CWD, true)) : [];
  },
} satisfies Partial<Record<CallName, Reader>>;

/** Reading is left alone, and so is setting the times of a file that is open, which archivers do for every file. */
const CONDITIONS: Partial<Record<CallName, Trap["when"]>> = {
  open: { argument: 1, anyOf: WRITING },
  openat: { argument: 2, anyOf: WRITING },
  utimensat: { argument: 1, anyOf: 0xffffffff },
};

export const PATH_TRAPS: Trap[] = (Object.keys(READERS) as CallName[]).map((call) => ({
  call,
  when: CONDITIONS[call],
}));

/** Throws if the caller's memory cannot be read. Devices, pipes and the like are left out. */
export function changesBy(call: StoppedCall): Change[] {
  const pathIn: PathIn = (argument, folder, follows = false) =>
    resolve(call, decodeWithStrays(call.text(argument)), folder === undefined ? AT_CWD : call.int(folder), follows);
  const readers: Partial<Record<string, Reader>> = READERS;
  const changes = readers[call.name]?.(pathIn, call) ?? [];
  return changes.filter(({ path }) => STORED.test(path));
}

const resolve = ({ pid }: StoppedCall, name: string, folder: number, follows: boolean): string =>
  viewOf(pid).locate(pid, name, folder, follows);
