import fs from "node:fs";
import path from "node:path";
import { codeOf, UserError } from "../base/errors.ts";
import { expandHome } from "../base/paths.ts";
import { replaceFile } from "../base/write-file.ts";
import { fromShellPath } from "../platform/paths.ts";
import { Owner } from "../processes/owner.ts";
import type { ProcessOptions } from "../processes/processes.ts";
import type { FileInfo, FolderEntry, Workspace } from "./workspace.ts";

export interface LocalWorkspaceOptions extends ProcessOptions {
  /** Starts its processes, and ends them when it is closed. By default the workspace has one of its own. */
  owner?: Owner;
  /** Lets processes run on after Belay has exited, if there is no `owner` to decide that. */
  keepJobs?: boolean;
  /** Runs before each allowed write, for example to save the old content. */
  beforeWrite?: (absolutePath: string) => Promise<void>;
}

export interface LocalWorkspace extends Workspace {
  /** Spares the first command the wait for its shell. */
  expectCommand(): Promise<void>;
  /** Ends every process that was started here, unless it was given `keepJobs` or an `owner`. */
  close(): Promise<void>;
}

const CHUNK_BYTES = 256 * 1024;

export function createLocalWorkspace(options: LocalWorkspaceOptions): LocalWorkspace {
  const { cwd, confinement, beforeWrite } = options;
  const { owner = new Owner(options) } = options;
  return {
    cwd,
    resolve: (name) => path.resolve(cwd, expandHome(fromShellPath(name))),
    async stat(file) {
      confinement?.check("read", file);
      return infoOf(file);
    },
    async *read(file) {
      confinement?.check("read", file);
      yield* chunksOf(file);
    },
    async write(file, data) {
      const { copyAttributes } = await import("../platform/attributes.ts");
      confinement?.check("write", file);
      if (beforeWrite) {
        // The hook may take a while, in which a user can save the file or a job can swap it for a link.
        const before = infoOf(file);
        await beforeWrite(file);
        if (infoOf(file)?.modifiedMs !== before?.modifiedMs) {
          throw new UserError(`${file} changed just now, so it was not written. Read it again.`);
        }
        confinement?.check("write", file);
      }
      replaceFile(file, data, { inherit: copyAttributes });
    },
    async move(from, to) {
      const files = to === undefined ? [from] : [from, to];
      for (const file of files) confinement?.check("write", file);
      if (!fs.lstatSync(from).isFile()) throw new UserError(`${from} is a link. Move or delete it with a command.`);
      for (const file of files) await beforeWrite?.(file);
      for (const file of files) confinement?.check("write", file);
      if (to === undefined) return fs.unlinkSync(from);
      fs.mkdirSync(path.dirname(to), { recursive: true });
      fs.renameSync(from, to);
    },
    async list(folder) {
      confinement?.check("read", folder);
      return fs.readdirSync(folder, { withFileTypes: true }).map((entry) => entryOf(folder, entry));
    },
    async start(command, startOptions) {
      return (await import("../processes/processes.ts")).startProcess(owner, options, command, startOptions);
    },
    // Nothing would confine what it starts.
    terminalCall: confinement
      ? undefined
      : async (command) => (await import("../processes/processes.ts")).terminalCall(options, command),
    async expectCommand() {
      await (await import("../processes/processes.ts")).expectCommand(owner, options);
    },
    async close() {
      if (!options.owner) await owner.close();
    },
  };
}

function infoOf(file: string): FileInfo | undefined {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
    const realPath = kind === "other" ? file : fs.realpathSync.native(file);
    return { kind, realPath, size: stats.size, modifiedMs: stats.mtimeMs };
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

function entryOf(folder: string, entry: fs.Dirent): FolderEntry {
  // A trailing separator resolves only for a folder; a broken or circular link is simply not one.
  const leadsToFolder = entry.isSymbolicLink() && fs.existsSync(path.join(folder, entry.name, path.sep));
  return { name: entry.name, isFolder: entry.isDirectory() || leadsToFolder };
}

async function* chunksOf(file: string): AsyncGenerator<Uint8Array> {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  try {
    const stats = fs.fstatSync(fd);
    if (!stats.isFile()) throw new UserError(`${file} is not a regular file.`);
    const chunkBytes = Math.min(CHUNK_BYTES, Math.max(stats.size, 2048));
    for (;;) {
      const chunk = Buffer.allocUnsafe(chunkBytes);
      const length = fs.readSync(fd, chunk);
      if (length === 0) return;
      yield chunk.subarray(0, length);
      if (length === CHUNK_BYTES) await new Promise(setImmediate);
    }
  } finally {
    fs.closeSync(fd);
  }
}
