// Stops chosen system calls until this process has looked at them. See seccomp_unotify(2).
import os from "node:os";
import { libc, must, onPoolThread, pinned, systemError, whenReadable } from "./libc.ts";

/** Each call's number on x64, and on arm64 if it exists there. */
const NUMBERS = {
  open: [2],
  socket: [41, 198],
  connect: [42, 203],
  sendto: [44, 206],
  sendmsg: [46, 211],
  truncate: [76, 45],
  rename: [82],
  mkdir: [83],
  rmdir: [84],
  creat: [85],
  link: [86],
  unlink: [87],
  symlink: [88],
  chmod: [90],
  fchmod: [91, 52],
  mknod: [133],
  pivot_root: [155, 41],
  chroot: [161, 51],
  mount: [165, 40],
  openat: [257, 56],
  mkdirat: [258, 34],
  mknodat: [259, 33],
  unlinkat: [263, 35],
  renameat: [264, 38],
  linkat: [265, 37],
  symlinkat: [266, 36],
  fchmodat: [268, 53],
  utimensat: [280, 88],
  sendmmsg: [307, 269],
  renameat2: [316, 276],
  seccomp: [317, 277],
  io_uring_setup: [425, 425],
  move_mount: [429, 429],
  openat2: [437, 437],
  fchmodat2: [452, 452],
} satisfies Record<string, number[]>;

export type CallName = keyof typeof NUMBERS;

export interface Trap {
  call: CallName;
  /** Stops the call only if one of these bits is set in the lower half of an argument. */
  when?: { argument: number; anyOf: number };
}

const [COLUMN, ARCHITECTURE] = process.arch === "arm64" ? [1, 0xc00000b7] : [0, 0xc000003e];
const X32_CALLS = 0x40000000;
const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [ALLOW, NOTIFY, NO_SUCH_CALL] = [0x7fff0000, 0x7fc00000, 0x00050026];
const [RECEIVE, SEND, SET_FLAGS] = [0xc0502100, 0xc0182101, 0x40082104];
const [NO_NEW_PRIVILEGES, SET_FILTER, CONTINUE, SYNC_WAKE_UP] = [38, 1, 1, 1n];
/** Leave speculation as fast as it is, make a listener, and let no signal interrupt a call that was received. */
const FILTER_FLAGS = 4 | 8 | 32;
const PAGE = 4096;
const CALLS_PER_TURN = 64;

const numberOf = (call: CallName): number | undefined => NUMBERS[call][COLUMN];

function programFor(traps: Trap[]): Buffer {
  // Each is an operation, its operand, and how many to skip if true and if false.
  const steps = [
    [LOAD, 4],
    [IF_EQUAL, ARCHITECTURE, 0, 2],
    [LOAD, 0],
    [IF_AT_LEAST, X32_CALLS, 0, 1],
    [RETURN, NOTIFY],
    // A ring makes calls that no filter sees. Programs do without, as they must in Docker.
    [IF_EQUAL, numberOf("io_uring_setup"), 0, 1],
    [RETURN, NO_SUCH_CALL],
    ...traps.flatMap(({ call, when }) => {
      const test = when
        ? [
            [LOAD, 16 + 8 * when.argument],
            [IF_ANY, when.anyOf, 1, 0],
            [RETURN, ALLOW],
          ]
        : [];
      return numberOf(call) ? [[IF_EQUAL, numberOf(call), 0, test.length + 1], ...test, [RETURN, NOTIFY]] : [];
    }),
    [RETURN, ALLOW],
  ];
  const program = pinned(16 + steps.length * 8);
  program.bytes.writeUInt16LE(steps.length);
  program.bytes.writeBigUInt64LE(program.address + 16n, 8);
  steps.forEach(([operation = 0, operand = 0, ifTrue = 0, ifFalse = 0], index) => {
    program.bytes.set([operation, 0, ifTrue, ifFalse], 16 + index * 8);
    program.bytes.writeUInt32LE(operand, 20 + index * 8);
  });
  return program.bytes;
}

const scratch = pinned(2 * PAGE);
const [here, there, reply] = [new BigUint64Array(2), new BigUint64Array(2), Buffer.alloc(24)];

/** A system call that waits for one answer, which may come later. */
export class StoppedCall {
  /** "foreign" is any call of a program for another architecture, whose numbers mean something else. */
  readonly name: CallName | "foreign";
  /** The id of the calling thread, as this process sees it. */
  readonly pid: number;
  readonly #listener: number;
  readonly #notice: Buffer;

  constructor(listener: number, notice: Buffer, names: Map<number | undefined, CallName>) {
    this.#listener = listener;
    this.#notice = notice;
    this.pid = notice.readUInt32LE(8);
    this.name = (notice.readUInt32LE(20) === ARCHITECTURE && names.get(notice.readInt32LE(16))) || "foreign";
  }

  get number(): number {
    return this.#notice.readInt32LE(16);
  }

  pointer(argument: number): bigint {
    return this.#notice.readBigUInt64LE(32 + 8 * argument);
  }

  /** A copy of the caller's memory. */
  read(address: bigint, length: number): Buffer {
    const copy = pinned(length);
    this.#transfer(libc.readMemory, copy.address, address, length);
    return copy.bytes;
  }

  write(address: bigint, bytes: Buffer): void {
    this.#transfer(libc.writeMemory, scratch.address, address, bytes.copy(scratch.bytes));
  }

  int(argument: number): number {
    return this.#notice.readInt32LE(32 + 8 * argument);
  }

  /** Up to a page of what an argument points to, valid until the next read. The caller can still change the original. */
  bytes(argument: number, length: number): Buffer {
    const address = this.pointer(argument);
    if (address === 0n) return scratch.bytes.subarray(0, 0);
    here[0] = scratch.address;
    there[0] = address;
    here[1] = there[1] = BigInt(Math.min(Math.max(length, 0), PAGE));
    return scratch.bytes.subarray(0, must(libc.readMemory(this.pid, here, 1, there, 1, 0)));
  }

  /** The string that an argument points to. */
  text(argument: number): Buffer {
    // Most are short, and the next page may not exist.
    const near = this.bytes(argument, Math.min(512, PAGE - (this.int(argument) & (PAGE - 1))));
    const bytes = near.includes(0) ? near : this.bytes(argument, PAGE);
    return bytes.subarray(0, Math.max(bytes.indexOf(0), 0));
  }

  proceed(): void {
    this.#answer(0, CONTINUE);
  }

  /** Returns this result in the call's place. */
  succeed(result: number): void {
    this.#answer(0, 0, result);
  }

  fail(code: keyof typeof os.constants.errno): void {
    this.#answer(-os.constants.errno[code], 0);
  }

  #transfer(call: typeof libc.readMemory, ours: bigint, theirs: bigint, length: number): void {
    const [local, remote] = [ours, theirs].map((address) => new BigUint64Array([address, BigInt(length)]));
    if (length > 0 && must(call(this.pid, local, 1, remote, 1, 0)) < length)
      throw systemError(os.constants.errno.EFAULT);
  }

  /** Does nothing if the caller has been killed meanwhile. */
  #answer(error: number, flags: number, result = 0): void {
    reply.writeBigInt64LE(BigInt(result), 8);
    this.#notice.copy(reply, 0, 0, 8);
    reply.writeInt32LE(error, 16);
    reply.writeUInt32LE(flags, 20);
    libc.ioctl(this.#listener, SEND, reply);
  }
}

/**
 * Filters the pool thread, and so whatever is started from it. Throws before Linux 5.19, and with EBUSY beneath
 * another listener. The result keeps the event loop alive.
 */
export async function listen(traps: Trap[], onCall: (call: StoppedCall) => void): Promise<{ unref(): void }> {
  await onPoolThread(libc.prctl, NO_NEW_PRIVILEGES, 1, 0, 0, 0);
  const program = programFor(traps);
  const listener = await onPoolThread(libc.syscall, numberOf("seccomp"), SET_FILTER, FILTER_FLAGS, program);
  // Since Linux 6.6, caller and listener can take turns on one processor.
  libc.ioctl(listener, SET_FLAGS, SYNC_WAKE_UP);
  const names = new Map(traps.map(({ call }) => [numberOf(call), call]));
  const waiting = new Int32Array([listener, 1]);
  return whenReadable(listener, () => {
    // Receiving would block if the caller had gone since the event loop looked.
    for (let left = CALLS_PER_TURN; left > 0 && libc.poll(waiting, 1, 0) === 1; left--) {
      const notice = Buffer.allocUnsafe(80).fill(0);
      if (libc.ioctl(listener, RECEIVE, notice) === 0) onCall(new StoppedCall(listener, notice, names));
    }
  });
}
