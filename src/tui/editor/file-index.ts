import type { Snapshot } from "fuzzysort";

/** Lists a project's files, relative to its root and with forward slashes. */
export type ListFiles = () => Promise<readonly string[]>;

/** A search lets keys through after this many paths, which take a few milliseconds. */
const SLICE_SIZE = 1000;
/** After this long without a search, the next one lists the files anew. */
const IDLE_MS = 5000;

interface Slice {
  files: readonly string[];
  /** The files and the folders that first appear among them, prepared when they are first searched. */
  prepared?: Snapshot;
}

interface Listing {
  slices: Slice[];
  folders: Set<string>;
}

/** The files, and those of their folders that are not yet in `seen`. A folder ends with a slash. */
function withFolders(files: readonly string[], seen: Set<string>): string[] {
  const paths = [...files];
  for (const file of files) {
    for (let slash = file.lastIndexOf("/"); slash > 0; slash = file.lastIndexOf("/", slash - 1)) {
      const folder = file.slice(0, slash + 1);
      if (seen.has(folder)) break;
      seen.add(folder);
      paths.push(folder);
    }
  }
  return paths;
}

/** Fuzzy search over a project's paths that never holds up typing. */
export class FileIndex {
  readonly #listFiles: ListFiles;
  #listing: Promise<Listing> | undefined;
  #lastUse = 0;

  constructor(listFiles: ListFiles) {
    this.#listFiles = listFiles;
  }

  /** Starts listing the files if they are not known, or no longer. */
  load(): Promise<Listing> {
    if (Date.now() - this.#lastUse > IDLE_MS) this.#listing = undefined;
    this.#lastUse = Date.now();
    this.#listing ??= this.#list();
    return this.#listing;
  }

  /** The best paths for `query`, best first. Gives nothing once `signal` aborts. */
  async search(query: string, limit: number, signal: AbortSignal): Promise<string[]> {
    const [{ go, snapshot }, { slices, folders }] = await Promise.all([import("fuzzysort"), this.load()]);
    const found: { target: string; score: number }[] = [];
    for (const slice of slices) {
      if (signal.aborted) return [];
      slice.prepared ??= snapshot(withFolders(slice.files, folders));
      for (const { target, score } of go(query, slice.prepared, { limit, threshold: 0 })) found.push({ target, score });
      await new Promise(setImmediate);
    }
    return found
      .sort((a, b) => b.score - a.score)
      .slice(0, limit)
      .map(({ target }) => target);
  }

  async #list(): Promise<Listing> {
    // Without a list, completion still works a folder at a time.
    const files = await this.#listFiles().catch(() => []);
    const slices: Slice[] = [];
    for (let start = 0; start < files.length; start += SLICE_SIZE) {
      slices.push({ files: files.slice(start, start + SLICE_SIZE) });
    }
    return { slices, folders: new Set() };
  }
}
