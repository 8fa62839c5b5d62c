export type FileKind = "file" | "folder" | "other";

export interface FileInfo {
  kind: FileKind;
  /** The same for every symbolic link to one file. */
  realPath: string;
  /** Zero when it is not known: readers go on until the bytes end. */
  size: number;
  modifiedMs: number;
}

export interface FolderEntry {
  name: string;
  isFolder: boolean;
}

export interface ProcessOutcome {
  /** Null when a signal ended the process. */
  exitCode: number | null;
  signal?: string;
  /** What the model should know besides the output, such as what a sandbox blocked. */
  note?: string;
}

export interface StartOptions {
  onOutput(chunk: Uint8Array): void;
  /** Takes a program's standard error apart from its output. A shell command always has one stream. */
  onErrorOutput?(chunk: Uint8Array): void;
  /** Defaults to the workspace's. */
  cwd?: string;
  /** Lets it be typed into. By default it has no input. A terminal suits a program that will not work without one. */
  input?: "pipe" | "terminal";
  /** Variables to set, or with undefined to unset. They never appear in a command line. */
  env?: Record<string, string | undefined>;
  /**
   * Lets a program that only reads start where no sandbox works. It is then called first, with a test for the absolute
   * paths of which the caller must pass on nothing.
   */
  onUnconfined?(isHidden: (file: string) => boolean): void;
}

export interface RunningProcess {
  /** Both are set for a process on this machine. Its owner knows it by `id`. */
  id?: string;
  pid?: number;
  /** Never rejects. No output is reported after it. */
  ended: Promise<ProcessOutcome>;
  /** Types into a process that was given an `input`. A text that ends in Ctrl+D also ends the input. */
  write?(text: string): Promise<void>;
  /** Ends the process and everything that it started. */
  stop(): void;
}

/** Where tools have their effects. Every method but `resolve` takes absolute paths. */
export interface Workspace {
  readonly cwd: string;
  /** Makes a path absolute, and expands `~`. */
  resolve(path: string): string;
  /** Follows links. Undefined if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** A file's bytes from its start. The reader may stop at any chunk. */
  read(path: string): AsyncIterable<Uint8Array>;
  /** Makes missing parents, keeps links and modes, and leaves the old content whole on failure. */
  write(path: string, data: Uint8Array): Promise<void>;
  /** Renames a regular file, making missing parents, or deletes it if there is no `to`. */
  move?(from: string, to?: string): Promise<void>;
  list(path: string): Promise<FolderEntry[]>;
  /** Starts a shell command, or a program with its arguments. */
  start(command: string | readonly string[], options: StartOptions): Promise<RunningProcess>;
  /** What to start on a terminal of this machine, so that a command of the user's runs here and has that terminal. */
  terminalCall?(command: string): Promise<{ argv: string[]; cwd: string; env: Record<string, string | undefined> }>;
}

/** A whole file, or undefined if it is longer than `maxBytes`. */
export async function readWhole(workspace: Workspace, path: string, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of workspace.read(path)) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
