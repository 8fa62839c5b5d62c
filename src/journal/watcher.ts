import { codeOf, messageOf } from "../base/errors.ts";
import { statsAt } from "../base/stats.ts";
import { decodeWithStrays, namesIn } from "../base/stray-bytes.ts";
import { libc } from "../platform/linux/libc.ts";
import { filesOpenForWriting, filteredProcesses, isBusy, isCalm, programOf } from "../platform/linux/proc.ts";
import { listen, type StoppedCall, type Trap } from "../platform/linux/seccomp.ts";
import { changesBy, PATH_TRAPS } from "./calls.ts";
import type { Change, Denial, Scrutiny } from "./change.ts";
import type { JournalTarget } from "./entries.ts";
import { type Fate, Journal } from "./journal.ts";

/** A path that commands have left alone for this long is stamped. While one stays open, the wait doubles. */
const QUIET_MS = 200;
const LONGEST_WAIT_MS = 10_000;
const MAX_DENIALS = 20;
/** These say that a call has a bad argument or no caller any more, so that it will change nothing. */
const HARMLESS = ["EFAULT", "ESRCH", "ENOENT", "EINVAL"];

/** Says why a change must not happen, if it must not. */
export type Review = (change: Change) => Promise<string | undefined>;

/** The scrutiny of one command, and what it has found. */
export interface Watched {
  rules: Scrutiny["rules"];
  reviewed?: RegExp;
  /** The id of the command's session, once it has started. */
  pid?: number;
  denied: Denial[];
}

type Access = Scrutiny["rules"][number]["access"];

interface Recording extends JournalTarget {
  journal: Journal;
  gaps: Set<string>;
  /** Why the journal is incomplete, if it could not say so itself. */
  problem?: string;
}

/** Sees each change that a confined command is about to make: has it reviewed, notes a denial, and saves the old state. */
export class Watcher {
  readonly #review: Review;
  readonly #commands = new Set<Watched>();
  /** Stands in for a command that has ended, or whose processes have left its session. */
  #latest: Watched = { rules: [], denied: [] };
  #recording: Recording | undefined;
  /** The last paths that each thread was let go on with. */
  readonly #underway = new Map<number, Change[]>();
  /** The paths that were named since the timer last fired. */
  readonly #recent = new Set<string>();
  #next: { timer: NodeJS.Timeout; wait: number } | undefined;

  constructor(review: Review) {
    this.#review = review;
  }

  /** Throws where no filter can be had. A process gets only one, so `take` has the first look at every call. */
  listen(moreTraps: Trap[], take: (call: StoppedCall) => boolean): Promise<{ unref(): void }> {
    return listen([...PATH_TRAPS, ...moreTraps], (call) => take(call) || this.#receive(call));
  }

  /** Call it before the command starts, and the result when it has ended. */
  follow(command: Watched): () => void {
    this.#commands.add(command);
    // The sandbox's own trials have no rules.
    if (command.rules.length > 0) this.#latest = command;
    return () => void this.#commands.delete(command);
  }

  hasProcessesBesides(child: number | undefined): boolean {
    return filteredProcesses(child).length > 0;
  }

  record(target: JournalTarget): void {
    this.stopRecording();
    this.#recording = { ...target, journal: new Journal(target), gaps: new Set() };
    this.#writing(() => {
      for (const file of openFiles()) this.#save(file, "write");
    });
  }

  /** Why the journal is incomplete, if it could not be written. */
  get problem(): string | undefined {
    return this.#recording?.problem;
  }

  /** Returns the last `problem`. */
  stopRecording(): string | undefined {
    this.#writing((journal) => journal.settle());
    const { problem } = this;
    this.#recording = undefined;
    return problem;
  }

  /** Stamps the paths that no command can still be changing. */
  settle(except?: Set<string>): void {
    this.#writing((journal) => {
      if (journal.isSettled) return this.#underway.clear();
      const isAlone = isCalm();
      // In this order, since a thread that is done with its call has the file open.
      for (const thread of this.#underway.keys()) if (isAlone || !isBusy(thread)) this.#underway.delete(thread);
      const open = new Set(isAlone ? [] : openFiles());
      const underway = [...this.#underway.values()].flat();
      journal.settle((file) => except?.has(file) || open.has(file) || underway.some((one) => reaches(one, file)));
    });
  }

  /** A command that keeps writing, as a build does, must not keep its earlier files from the user. */
  #settleAfter(wait: number): void {
    if (this.#next && this.#next.wait <= wait) return;
    clearTimeout(this.#next?.timer);
    const timer = setTimeout(() => {
      this.#next = undefined;
      this.settle(this.#recent);
      const longer = this.#recent.size > 0 ? QUIET_MS : Math.min(2 * wait, LONGEST_WAIT_MS);
      this.#recent.clear();
      if (this.#recording?.journal.isSettled === false) this.#settleAfter(longer);
    }, wait).unref();
    this.#next = { timer, wait };
  }

  #receive(call: StoppedCall): void {
    const changes = this.#read(call);
    if (changes.length === 0) call.proceed();
    else this.#judge(call, this.#commandOf(call), changes);
  }

  #judge(call: StoppedCall, command: Watched, changes: Change[]): void {
    const { reviewed } = command;
    const doubtful = changes.filter(({ path, from = path }) => reviewed?.test(path) || reviewed?.test(from));
    if (doubtful.length === 0) this.#allow(call, command, changes);
    else {
      const program = programOf(call.pid);
      void Promise.all(doubtful.map((change) => this.#review({ ...change, program }))).then((reasons) => {
        const refused = doubtful.flatMap((change, at) => (reasons[at] ? { ...change, reason: reasons[at] } : []));
        if (refused.length === 0) return this.#allow(call, command, changes);
        for (const denial of refused) deny(command, denial);
        call.fail("EPERM");
      });
    }
  }

  #commandOf({ pid }: StoppedCall): Watched {
    const session = this.#commands.size > 0 && libc.getsid(pid);
    for (const command of this.#commands) if (command.pid === session) return command;
    return this.#latest;
  }

  #read(call: StoppedCall): Change[] {
    try {
      if (call.name !== "foreign") return changesBy(call);
      this.#noteGap(call, "is built for another processor");
    } catch (error) {
      const code = codeOf(error) ?? "";
      if (code === "ENAMETOOLONG") this.#noteGap(call, "works in a folder whose path is too long");
      else if (!HARMLESS.includes(code)) this.#noteGap(call, "does not let its memory be read");
    }
    return [];
  }

  #noteGap({ pid }: StoppedCall, cause: string): void {
    this.#writing((journal, { gaps }) => {
      const gap = `What ${programOf(pid)} changed is not known, because it ${cause}.`;
      if (!gaps.has(gap)) journal.noteGap(gap);
      gaps.add(gap);
    });
  }

  #allow(call: StoppedCall, command: Watched, changes: Change[]): void {
    for (const change of changes) {
      const access = accessTo(change.path, command);
      if (isBlocked(change, access, command)) deny(command, change);
      if (access !== "none") this.#writing(() => this.#saveFor(change));
    }
    call.proceed();
    if (!this.#recording) return;
    this.#underway.set(call.pid, changes);
    this.#settleAfter(QUIET_MS);
  }

  #saveFor({ kind, path, from, isExclusive }: Change): void {
    // Each mv tries this first. Saving what stays would give it a second name, which gzip refuses.
    if (isExclusive && statsAt(path)) return;
    // From now on the file can be written under its new name.
    if (kind === "link" && from !== undefined) this.#save(from, "write");
    if (kind === "rename" && from !== undefined) this.#saveMove(from, path);
    else if (kind !== "connect") this.#save(path, kind === "remove" ? "remove" : "write");
  }

  #saveMove(from: string, to: string): void {
    if (!this.#covers(from) && !this.#covers(to)) return;
    this.#save(from, "move");
    this.#save(to, "remove");
    if (!statsAt(from)?.isDirectory()) return;
    for (const name of namesIn(from)) {
      this.#saveMove(`${from}/${name}`, `${to}/${name}`);
    }
  }

  #save(file: string, fate: Fate): void {
    if (!this.#covers(file)) return;
    this.#recent.add(file);
    this.#recording?.journal.save(file, fate);
  }

  #covers(file: string): boolean {
    const { roots = [], except = [] } = this.#recording ?? {};
    return roots.some((root) => isBeneath(file, root)) && !except.some((root) => isBeneath(file, root));
  }

  /** A journal that cannot be written, as on a full disk, stops no command. */
  #writing(action: (journal: Journal, recording: Recording) => void): void {
    const recording = this.#recording;
    try {
      if (recording) action(recording.journal, recording);
    } catch (error) {
      if (recording) recording.problem ??= `Not every change could be recorded (${messageOf(error)}).`;
    }
  }
}

const openFiles = (): string[] => filteredProcesses().flatMap(filesOpenForWriting).map(decodeWithStrays);

function isBeneath(file: string, root: string): boolean {
  // The cheap test first: an install asks this a million times.
  return (file[root.length] === "/" || file.length === root.length || root === "/") && file.startsWith(root);
}

/** A folder that is renamed takes paths with it that the call does not name. */
function reaches({ kind, path, from = path }: Change, file: string): boolean {
  return kind === "rename" ? isBeneath(file, path) || isBeneath(file, from) : file === path || file === from;
}

function accessTo(file: string, { rules }: Watched): Access {
  return rules.findLast((rule) => isBeneath(file, rule.path))?.access ?? "read";
}

/** Whether the kernel will refuse a change that would otherwise have had an effect. */
function isBlocked({ kind, path, from = path }: Change, access: Access, command: Watched): boolean {
  if (kind === "connect") return access === "none" || access === "socket";
  const isWritable = (file: string, its: Access): boolean => its === "write" || file.startsWith("/dev/shm/");
  if (isWritable(path, access) && (kind !== "rename" || isWritable(from, accessTo(from, command)))) return false;
  return kind === "mkdir" ? !statsAt(path) : kind !== "remove" || statsAt(path) !== undefined;
}

function deny({ denied }: Watched, denial: Denial): void {
  if (denied.length < MAX_DENIALS && !denied.some(({ path }) => path === denial.path)) denied.push(denial);
}
