import fs from "node:fs";
import path from "node:path";
import { LOG_NAME, stampOf } from "../journal/entries.ts";
import { Journal } from "../journal/journal.ts";
import { closingSnapshot, openingSnapshot, type Subject } from "./baseline.ts";
import { Blobs } from "./blobs.ts";
import type { Doubt } from "./change.ts";
import { findingsIn } from "./findings.ts";
import { generatedNamer } from "./generated.ts";
import { referenceFilesAround } from "./git-moves.ts";
import { OVER_BUDGET } from "./snapshot.ts";
import { contentOf, type State } from "./state.ts";
import { PULSE, type Start } from "./store.ts";
import { type LogEntry, readLog, type Trail, trailsIn } from "./trails.ts";

const PULSE_MS = 2000;

/** Takes a snapshot before and after each command, and adds the differences to a recording's log. */
export class SnapshotWatch {
  readonly #subject: Subject;
  readonly #id: string;
  readonly #start: Start;
  /** A snapshot leaves the workspace's own repository out. */
  readonly #gitJournal: Journal;
  #gitFiles = new Set<string>();
  /** The paths that the run has changed, and that nobody else had since, when the command began. */
  #own: [file: string, Trail][] = [];
  #tree: State | undefined;
  #pulse: NodeJS.Timeout | undefined;

  constructor(subject: Subject, id: string, start: Start) {
    const { top = subject.root, secret = [] } = start.reach ?? {};
    this.#subject = { ...subject, root: top, exclude: [...subject.exclude, ...secret] };
    this.#id = id;
    this.#start = { ...start };
    this.#gitJournal = new Journal({ folder: subject.store.path(id) });
  }

  /** `hadJobs`: a process of the run was alive since the last command. Otherwise what changed since is not the run's. */
  async beforeCommand(hadJobs: boolean): Promise<void> {
    const { root, store } = this.#subject;
    if (this.#tree) await this.sinceLastCommand(hadJobs);
    else await this.#takeFirst();
    const generatedNameOf = generatedNamer(root);
    // Changes in an ignored folder may go unseen, and a part of one must not go back alone.
    this.#own = [...trailsIn(readLog(store.path(this.#id)))].filter(
      ([file, { left, doubt }]) =>
        doubt !== "other" && !generatedNameOf(file, false)?.endsWith("/") && left === stampOf(file),
    );
    this.#gitFiles = new Set(referenceFilesAround(root));
    // Git replaces its index and never writes into it, so a link keeps it.
    for (const file of this.#gitFiles)
      this.#gitJournal.save(file, path.basename(file) === "index" ? "remove" : "write");
    store.write(this.#id, "start", { ...this.#start, tree: this.#tree });
    // A missed beat only makes undo more careful.
    const beat = (): void => fs.writeFile(store.path(this.#id, PULSE), "1", { mode: 0o600 }, () => {});
    this.#pulse = setInterval(beat, PULSE_MS).unref();
  }

  async afterCommand(): Promise<void> {
    const { root, store } = this.#subject;
    clearInterval(this.#pulse);
    if (!this.#tree) return;
    this.#gitJournal.settle();
    const newInGit = referenceFilesAround(root).filter((file) => !this.#gitFiles.has(file));
    this.#append(newInGit.map((file) => ({ file, found: null, stamp: null, left: stampOf(file) })));
    // Snapshots miss a file that is rewritten as it was, or lies where they do not look.
    this.#append(
      this.#own.flatMap(([file, { before = null, left: stamp }]) => {
        const left = stampOf(file);
        return left === stamp ? [] : { file, found: before, stamp, left, doubt: "either" };
      }),
    );
    this.#append(await this.findSince(this.#tree, "either"));
    store.write(this.#id, "start", this.#start);
  }

  async sinceLastCommand(hadJobs: boolean): Promise<void> {
    const found = this.#tree ? await this.findSince(this.#tree, "other") : [];
    if (hadJobs) this.#append(found);
  }

  /** Takes a snapshot, and compares it with `before`. */
  async findSince(before: State, doubt: Doubt): Promise<LogEntry[]> {
    const { root, store } = this.#subject;
    const { baseline = "", startedAt = 0 } = this.#start;
    const { tree } = await closingSnapshot(this.#subject, baseline, before);
    this.#tree = tree;
    return findingsIn({ file: root, before, after: tree }, new Blobs(store.path(baseline)), doubt, startedAt);
  }

  async #takeFirst(): Promise<void> {
    const blobs = new Blobs(this.#subject.store.path(this.#id));
    const rewritten = [...trailsIn(readLog(blobs.folder))].filter(([file]) => path.basename(file) === ".gitignore");
    const originals = new Map(
      rewritten.map(([file, { before }]) => [file, contentOf(before, blobs) ?? Buffer.alloc(0)]),
    );
    const { baseline, tree, skipped } = await openingSnapshot({ ...this.#subject, originals });
    this.#start.baseline = baseline;
    this.#tree = tree;
    this.#append(skipped.map((file) => ({ file, skipped: OVER_BUDGET })));
  }

  #append(entries: LogEntry[]): void {
    const text = entries.map((entry) => `\n${JSON.stringify(entry)}`).join("");
    if (text) fs.appendFileSync(this.#subject.store.path(this.#id, LOG_NAME), text, { mode: 0o600 });
  }
}
