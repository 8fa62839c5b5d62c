// The calls into the C library that Node does not offer. Only an owner, or a `!` command, loads this.
import os from "node:os";
import koffi from "koffi";

/** The running program itself, which has whichever C library this system uses. */
const library = koffi.load(null);

export const libc = {
  syscall: library.func("long syscall(long, long, long, void *)"),
  prctl: library.func("int prctl(int, long, long, long, long)"),
  ioctl: library.func("int ioctl(int, unsigned long, void *)"),
  poll: library.func("int poll(void *, unsigned long, int)"),
  pipe2: library.func("int pipe2(void *, int)"),
  unlockTerminal: library.func("int unlockpt(int)"),
  terminalName: library.func("const char *ptsname(int)"),
  read: library.func("long read(int, void *, unsigned long)"),
  write: library.func("long write(int, void *, unsigned long)"),
  getsid: library.func("int getsid(int)"),
  openat2: library.func("long syscall(long, long, const char *, void *, long)"),
  close: library.func("int close(int)"),
  waitpid: library.func("int waitpid(int, void *, int)"),
  readMemory: library.func("long process_vm_readv(int, void *, long, void *, long, long)"),
  writeMemory: library.func("long process_vm_writev(int, void *, long, void *, long, long)"),
  getAttribute: library.func("long getxattr(const char *, const char *, void *, unsigned long)"),
  fcntl: library.func("int fcntl(int, int, long)"),
  bind: library.func("int bind(int, void *, int)"),
  connect: library.func("int connect(int, void *, int)"),
  socketName: library.func("int getsockname(int, void *, void *)"),
  sendMessage: library.func("long sendmsg(int, void *, int)"),
  spawn: library.func("int posix_spawn(void *, const char *, void *, void *, const char **, const char **)"),
  initAttributes: library.func("int posix_spawnattr_init(void *)"),
  setFlags: library.func("int posix_spawnattr_setflags(void *, short)"),
  setDefaultSignals: library.func("int posix_spawnattr_setsigdefault(void *, void *)"),
  initActions: library.func("int posix_spawn_file_actions_init(void *)"),
  addDup: library.func("int posix_spawn_file_actions_adddup2(void *, int, int)"),
  addOpen: library.func("int posix_spawn_file_actions_addopen(void *, int, const char *, int, int)"),
  destroyActions: library.func("int posix_spawn_file_actions_destroy(void *)"),
};

export function systemError(errno: number = koffi.errno()): Error {
  const [code = `error ${errno}`] = Object.entries(os.constants.errno).find(([, number]) => number === errno) ?? [];
  return Object.assign(new Error(code), { code });
}

/** Passes on a call's result, unless that says that it failed. */
export function must(result: number): number {
  if (result < 0) throw systemError();
  return result;
}

/**
 * Makes a call on Node's thread pool, which in an owner has a single thread. A seccomp filter binds a thread and what
 * it starts, so this is how one process starts both filtered and unfiltered commands, and answers the filter itself.
 */
export function onPoolThread(call: (typeof libc)["spawn"], ...args: unknown[]): Promise<number> {
  return new Promise((resolve, reject) => {
    call.async(...args, (error: unknown, result: number) => {
      if (error || result < 0) reject(error ?? systemError());
      else resolve(result);
    });
  });
}

/** Memory that never moves, so that a structure can point to it. Keep it alive for as long as one does. */
export function pinned(size: number): { bytes: Buffer; address: bigint } {
  const bytes = Buffer.from(new ArrayBuffer(size));
  return { bytes, address: size > 0 ? koffi.address(bytes) : 0n };
}

/** Calls back from the event loop for as long as there is something to read. */
export function whenReadable(fd: number, callback: () => void): { unref(): void } {
  return koffi.node.poll(fd, { readable: true }, callback);
}
