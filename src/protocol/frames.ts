// A frame is a length, as four big-endian bytes, and then one map in that many bytes of JSON or CBOR.
import * as cbor from "cborg";
import { concatBytes } from "../base/bytes.ts";
import { messageOf } from "../base/errors.ts";
import { ProtocolError } from "./wire.ts";

export type Encoding = "json" | "cbor";

export interface Frame {
  encoding: Encoding;
  message: Record<string, unknown>;
}

export const MAX_FRAME_BYTES = 128 * 2 ** 20;
/** The limit on a connection's first frame, which anyone may send. */
export const MAX_HELLO_BYTES = 4096;
const MAX_DEPTH = 512;
const HEADER_BYTES = 4;
const OPEN_BRACE = 0x7b;
/** The top three bits of the first byte of a CBOR map. */
const CBOR_MAP = 5;

export function encodeFrame(message: object, encoding: Encoding): Uint8Array {
  return frameOfJson(JSON.stringify(message), encoding);
}

/** CBOR is made from the JSON too, so that both encodings carry the same values. */
export function frameOfJson(json: string, encoding: Encoding): Uint8Array {
  const payload = encoding === "json" ? new TextEncoder().encode(json) : cbor.encode(JSON.parse(json));
  assertFits(payload.length, MAX_FRAME_BYTES);
  const frame = new Uint8Array(HEADER_BYTES + payload.length);
  new DataView(frame.buffer).setUint32(0, payload.length);
  frame.set(payload, HEADER_BYTES);
  return frame;
}

/** Finds the frames in a stream of bytes, however that is cut. After it has thrown, the stream is of no more use. */
export class FrameReader {
  /** May be changed between frames. A longer frame is refused as soon as its length is known. */
  maxBytes: number;
  /** Whether there is memory enough to decode a payload. */
  hasRoomFor: (payload: Uint8Array) => boolean = () => true;
  private chunks: Uint8Array[] = [];
  private held = 0;
  /** The length of the payload that is arriving. */
  private expected: number | undefined;

  constructor(maxBytes = MAX_FRAME_BYTES) {
    this.maxBytes = maxBytes;
  }

  /** The frames that `chunk` completes. Throws a `ProtocolError` on reaching a bad one. */
  *read(chunk: Uint8Array): Generator<Frame> {
    this.chunks.push(chunk);
    this.held += chunk.length;
    while (this.held >= (this.expected ?? HEADER_BYTES)) {
      const bytes = this.take(this.expected ?? HEADER_BYTES);
      if (this.expected === undefined) {
        this.expected = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0);
        assertFits(this.expected, this.maxBytes);
      } else {
        this.expected = undefined;
        if (!this.hasRoomFor(bytes)) throw new ProtocolError("too_large", "A frame needs more memory than there is.");
        yield decodePayload(bytes);
      }
    }
  }

  private take(length: number): Uint8Array {
    const whole = concatBytes(this.chunks);
    this.held -= length;
    this.chunks = this.held > 0 ? [whole.subarray(length)] : [];
    return whole.subarray(0, length);
  }
}

function assertFits(length: number, limit: number): void {
  if (length > limit) throw new ProtocolError("too_large", `A frame of ${length} bytes is over the limit of ${limit}.`);
}

function decodePayload(payload: Uint8Array): Frame {
  const [first = 0] = payload;
  const encoding = first === OPEN_BRACE ? "json" : "cbor";
  try {
    if (encoding === "cbor" && first >> 5 !== CBOR_MAP) throw new Error("it starts as neither");
    const message =
      encoding === "json"
        ? JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(payload))
        : cbor.decode(payload, { rejectDuplicateMapKeys: true });
    assertJson(message, MAX_DEPTH);
    return { encoding, message };
  } catch (error) {
    throw new ProtocolError("bad_frame", `A frame must hold one JSON object or one CBOR map: ${messageOf(error)}.`);
  }
}

function assertJson(value: unknown, depthLeft: number): void {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  if (typeof value !== "object" || ArrayBuffer.isView(value)) throw new Error("it has a value that JSON does not");
  if (depthLeft === 0) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
  for (const item of Object.values(value)) assertJson(item, depthLeft - 1);
}
