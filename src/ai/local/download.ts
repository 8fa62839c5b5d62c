import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import { Watchdog } from "../../net/watchdog.ts";
import { failed } from "../failure.ts";
import { expectSuccess, type RequestOptions, request } from "../request.ts";

const STALL_MS = 60_000;

export interface Download extends Pick<RequestOptions, "headers" | "proxy" | "signal"> {
  url: string;
  size: number;
  sha256?: string;
  onBytes?: (done: number) => void;
}

const sizeOf = (file: string): number => fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;

async function fetchRest(partial: string, { url, size, onBytes, ...options }: Download): Promise<void> {
  const stall = new AbortController();
  const watchdog = new Watchdog(STALL_MS, () => stall.abort(new Error("the server has stalled")));
  const signal = AbortSignal.any([stall.signal, options.signal ?? stall.signal]);
  const headers = { ...options.headers, range: `bytes=${sizeOf(partial)}-` };
  try {
    watchdog.wait(true);
    const response = await request(url, { headers, signal, proxy: options.proxy });
    await expectSuccess(url, response, headers);
    // A server that ignores the range sends the whole file.
    const resumes = response.status === 206;
    let done = resumes ? sizeOf(partial) : 0;
    if (!resumes) fs.writeFileSync(partial, "");
    for await (const chunk of response.body) {
      watchdog.pause();
      done += chunk.length;
      if (done > size) throw new Error("the server sent more than the file's size");
      fs.appendFileSync(partial, chunk);
      onBytes?.(done);
      watchdog.wait(true);
    }
    if (done < size) throw new Error("the server stopped early");
  } finally {
    watchdog.stop();
  }
}

async function sha256Of(file: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(fs.createReadStream(file), hash);
  return hash.digest("hex");
}

/** `file` appears only once it is whole and checked. What an interrupted call has fetched, the next goes on from. */
export async function download(file: string, source: Download): Promise<void> {
  const [name, partial] = [path.basename(file), `${file}.part`];
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const lock = tryLock(file);
  if ("heldBy" in lock)
    throw failed("transient", `${name} is being downloaded by ${lock.heldBy}. Wait for it to finish.`);
  try {
    if (sizeOf(partial) < source.size) {
      await fetchRest(partial, source).catch((error) => {
        source.signal?.throwIfAborted();
        throw failed(
          "transient",
          `The download of ${name} stopped: ${messageOf(error)}\nRun the same command to resume it.`,
        );
      });
    }
    if (source.sha256 && source.sha256 !== (await sha256Of(partial))) {
      fs.rmSync(partial);
      throw failed("transient", `${name} arrived damaged and was deleted. Run the same command to download it again.`);
    }
    fs.renameSync(partial, file);
  } finally {
    lock.release();
  }
}
