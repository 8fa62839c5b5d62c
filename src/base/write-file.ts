// Not write-file-atomic, which breaks hard links, fails where no rename is possible and installs signal handlers.
import fs from "node:fs";
import path from "node:path";
import { codeOf } from "./errors.ts";
import { shortId } from "./ids.ts";
import { destinationOf } from "./paths.ts";

/** The folder is closed to us, the file is a mount point, or its owner or mode cannot be given to another file. */
const CANNOT_RENAME = ["EACCES", "EPERM", "EROFS", "EBUSY", "EINVAL", "ENOTSUP"];

interface ReplaceOptions {
  /** Forced, also on a file that exists. */
  mode?: number;
  /** Gives the draft what else it needs of the file that it is about to replace. */
  inherit?(file: string, draft: string): void;
}

/** Gives `file` new content, making its parents. Links, owner and mode stay, and on failure so does the old content. */
export function replaceFile(file: string, data: string | Uint8Array, options: ReplaceOptions = {}): void {
  const old = fs.statSync(file, { throwIfNoEntry: false });
  // A device or pipe, such as /dev/stdout, is written to and never replaced.
  if (old && !old.isFile()) return void fs.writeFileSync(file, data);
  const target = destinationOf(path.resolve(file));
  if (old) fs.accessSync(target, fs.constants.W_OK);
  else fs.mkdirSync(path.dirname(target), { recursive: true });

  // A rename would part the file from its other names.
  if (!old || old.nlink === 1) {
    try {
      renameOver(target, data, old, options);
      return;
    } catch (error) {
      if (!old || !CANNOT_RENAME.includes(codeOf(error) ?? "")) throw error;
    }
  }
  if (options.mode !== undefined) fs.chmodSync(target, options.mode);
  overwrite(target, Buffer.from(data));
}

/** Makes a folder, and its parents, that only this user can enter. One that exists stays as it is. */
export function makePrivateFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Makes a file that must not exist. A network file system reports a full disk only as the file is closed. */
function createFile(
  file: fs.PathLike,
  data: string | Uint8Array,
  { mode, owner }: { mode?: number; owner?: { uid: number; gid: number } },
): void {
  const fd = fs.openSync(file, "wx", mode === undefined ? 0o666 : 0o600);
  try {
    fs.writeFileSync(fd, data);
    if (owner) fs.fchownSync(fd, owner.uid, owner.gid);
    if (mode !== undefined) fs.fchmodSync(fd, mode);
  } finally {
    fs.closeSync(fd);
  }
}

let draftName: string | undefined;

/** Where `replaceFile` writes before it renames. Writes are synchronous, so one name serves a whole process. */
export function draftOf(target: string): string {
  draftName ??= `.belay-${shortId()}.tmp`;
  return path.join(path.dirname(target), draftName);
}

export const isDraft = (file: string): boolean => /^\.belay-\w+\.tmp$/.test(path.basename(file));

function renameOver(
  target: string,
  data: string | Uint8Array,
  old: fs.Stats | undefined,
  { mode, inherit }: ReplaceOptions,
): void {
  const draft = draftOf(target);
  try {
    createFile(draft, data, { mode: mode ?? (old && old.mode & 0o7777), owner: old });
    if (old) inherit?.(target, draft);
    fs.renameSync(draft, target);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** Writes in place. The file grows first, so a full disk stops us before any old byte is gone. */
function overwrite(target: string, data: Buffer): void {
  const old = fs.readFileSync(target);
  const fd = fs.openSync(target, "r+");
  const shared = Math.min(old.length, data.length);
  let replaced = 0;
  try {
    for (let at = shared; at < data.length; ) at += fs.writeSync(fd, data, at, data.length - at, at);
    while (replaced < shared) replaced += fs.writeSync(fd, data, replaced, shared - replaced, replaced);
    fs.ftruncateSync(fd, data.length);
  } catch (error) {
    fs.ftruncateSync(fd, old.length);
    fs.writeSync(fd, old, 0, replaced, 0);
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** The target must be new. Otherwise Node would truncate it first, after which ext4 waits for the disk. */
export const TO_NEW_FILE: number = fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL;

export function copyToNewFile(file: fs.PathLike, target: fs.PathLike): void {
  fs.copyFileSync(file, target, TO_NEW_FILE);
}
