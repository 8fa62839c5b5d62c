import fs from "node:fs";
import path from "node:path";
import { codeOf } from "./errors.ts";
import { shortId } from "./ids.ts";

/**
 * Gives `file` new content, making its parents. Links, owner and mode stay, and on failure so does the old content.
 * `mode` is forced, also on a file that exists.
 */
export function replaceFile(file: string, data: string | Uint8Array, options: { mode?: number } = {}): void {
  const old = fs.statSync(file, { throwIfNoEntry: false });
  const target = old ? fs.realpathSync.native(file) : endOfLinks(file);
  if (old) fs.accessSync(target, fs.constants.W_OK);
  else fs.mkdirSync(path.dirname(target), { recursive: true });

  // A rename would part the file from its other names.
  if (!old || old.nlink === 1) {
    try {
      renameOver(target, data, old, options.mode);
      return;
    } catch (error) {
      // The folder is closed to us, the file is someone else's, or it is a mount point.
      if (!old || !["EACCES", "EPERM", "EROFS", "EBUSY"].includes(codeOf(error) ?? "")) throw error;
    }
  }
  if (options.mode !== undefined) fs.chmodSync(target, options.mode);
  overwrite(target, Buffer.from(data));
}

/** Makes a folder, and its parents, that only this user can enter. One that exists stays as it is. */
export function makePrivateFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Where a path that does not exist leads, when it is a dangling link. */
function endOfLinks(file: string): string {
  if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
  return endOfLinks(path.resolve(fs.realpathSync.native(path.dirname(file)), fs.readlinkSync(file)));
}

function renameOver(target: string, data: string | Uint8Array, old: fs.Stats | undefined, mode?: number): void {
  const draft = path.join(path.dirname(target), `.belay-${shortId()}.tmp`);
  const finalMode = mode ?? (old && old.mode & 0o7777);
  const fd = fs.openSync(draft, "wx", finalMode === undefined ? 0o666 : 0o600);
  try {
    fs.writeFileSync(fd, data);
    if (old) fs.fchownSync(fd, old.uid, old.gid);
    if (finalMode !== undefined) fs.fchmodSync(fd, finalMode);
    fs.renameSync(draft, target);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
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
