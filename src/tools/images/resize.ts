import { once } from "node:events";
import { workerPath } from "../../base/package.ts";

export interface ImageResizeOptions {
  maxWidth?: number;
  maxHeight?: number;
  /** Of the Base64 text. */
  maxBytes?: number;
  jpegQuality?: number;
  signal?: AbortSignal;
}

export interface ResizedImage {
  /** Base64. */
  data: string;
  mimeType: string;
  originalWidth: number;
  originalHeight: number;
  width: number;
  height: number;
  wasResized: boolean;
}

export interface ResizeRequest extends Required<Omit<ImageResizeOptions, "signal">> {
  bytes: Uint8Array;
  mimeType: string;
}

const TIME_LIMIT_MS = 60_000;

/** Decoding takes many times an image's size in memory, so images take turns. */
let lastTurn: Promise<unknown> | undefined;

/** An image in a size and format that providers accept, or null if it cannot be decoded. */
export function resizeImage(
  bytes: Uint8Array,
  mimeType: string,
  { maxWidth = 2000, maxHeight = 2000, maxBytes = 4.5 * 1024 ** 2, jpegQuality = 80, signal }: ImageResizeOptions = {},
): Promise<ResizedImage | null> {
  const run = (): Promise<ResizedImage | null> =>
    inWorker({ bytes, mimeType, maxWidth, maxHeight, maxBytes, jpegQuality }, signal);
  const turn = lastTurn?.then(run) ?? run();
  lastTurn = turn.then(
    () => {},
    () => {},
  );
  return turn;
}

async function inWorker(request: ResizeRequest, signal: AbortSignal | undefined): Promise<ResizedImage | null> {
  const { Worker } = await import("node:worker_threads");
  signal?.throwIfAborted();
  // The decoder prints its panics, which must not reach the terminal.
  const worker = new Worker(workerPath("image"), { workerData: request, stderr: true, execArgv: [] });
  const timer = setTimeout(() => worker.emit("message", null), TIME_LIMIT_MS);
  try {
    const [image] = await once(worker, "message", { signal });
    return image;
  } finally {
    clearTimeout(timer);
    void worker.terminate();
  }
}
