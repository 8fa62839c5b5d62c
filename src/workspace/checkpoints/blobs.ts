import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../../base/errors.ts";

/** Where some bytes are stored: `pack:offset:length`. Equal addresses hold equal bytes; unequal ones may too. */
export type Address = string;

const MAX_OPEN_PACKS = 32;

/** Stored bytes are gone or cut short. */
export class MissingBlob extends Error {}

export const randomName = (): string => Math.random().toString(36).slice(2, 12);

/**
 * A folder of append-only pack files. Each writer has a pack of its own, so writers need no lock, and one that is
 * killed leaves only bytes that nothing points to.
 */
export class Blobs {
  readonly folder: string;
  /** Bytes stored through this object. */
  written = 0;
  readonly #ownPack = randomName();
  readonly #descriptors = new Map<string, number>();

  constructor(folder: string) {
    this.folder = folder;
  }

  put(bytes: Uint8Array): Address {
    const descriptor = this.#open(this.#ownPack);
    const offset = this.written;
    for (let done = 0; done < bytes.length; ) {
      done += fs.writeSync(descriptor, bytes, done, bytes.length - done, offset + done);
    }
    this.written += bytes.length;
    return `${this.#ownPack}:${offset}:${bytes.length}`;
  }

  get(address: Address): Buffer {
    const [pack = "", offset, length] = address.split(":");
    const bytes = Buffer.allocUnsafe(Number(length));
    if (fs.readSync(this.#open(pack), bytes, 0, bytes.length, Number(offset)) < bytes.length) {
      throw new MissingBlob(`${pack} in ${this.folder} is cut short`);
    }
    return bytes;
  }

  /** Releases the open files. They open again when next needed. */
  close(): void {
    for (const descriptor of this.#descriptors.values()) fs.closeSync(descriptor);
    this.#descriptors.clear();
  }

  #open(pack: string): number {
    const known = this.#descriptors.get(pack);
    if (known !== undefined) return known;
    if (this.#descriptors.size >= MAX_OPEN_PACKS) this.close();
    const flags = pack === this.#ownPack ? fs.constants.O_RDWR | fs.constants.O_CREAT : fs.constants.O_RDONLY;
    try {
      const descriptor = fs.openSync(path.join(this.folder, pack), flags, 0o600);
      this.#descriptors.set(pack, descriptor);
      return descriptor;
    } catch (error) {
      throw codeOf(error) === "ENOENT" ? new MissingBlob(`${pack} in ${this.folder} is gone`) : error;
    }
  }
}
