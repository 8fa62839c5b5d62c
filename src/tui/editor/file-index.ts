/** Lists a project's files, relative to its root and with forward slashes. */
export type ListFiles = () => Promise<readonly string[]>;

/** A search lets keys through after this many paths, which take a few milliseconds. */
const SLICE_SIZE = 5000;
/** Ranking costs 2 KB a path, so only this many of each kind of match are ranked. */
const MAX_CANDIDATES = 500;
/** After this long without a search, the next one lists the files anew. */
const IDLE_MS = 5000;

/** The files and their folders, shortest first. A folder ends with a slash. */
function withFolders(files: readonly string[]): string[] {
  const folders = new Set<string>();
  for (const file of files) {
    for (let slash = file.lastIndexOf("/"); slash > 0; slash = file.lastIndexOf("/", slash - 1)) {
      const folder = file.slice(0, slash + 1);
      if (folders.has(folder)) break;
      folders.add(folder);
    }
  }
  return [...files, ...folders].sort((a, b) => a.length - b.length);
}

function holdsInOrder(text: string, query: string, start: number): boolean {
  let from = start;
  for (const character of query) {
    from = text.indexOf(character, from) + 1;
    if (from === 0) return false;
  }
  return true;
}

/** From 0 to 3: the query is in the name, in the path, scattered over the name, or scattered over the path. */
function kindOfMatch(path: string, query: string): number | undefined {
  if (!holdsInOrder(path, query, 0)) return undefined;
  const nameStart = path.lastIndexOf("/", path.length - 2) + 1;
  if (path.includes(query)) return path.includes(query, nameStart) ? 0 : 1;
  return holdsInOrder(path, query, nameStart) ? 2 : 3;
}

/** Without letter case and accents. */
function folded(text: string): string {
  const lowered = text.toLowerCase();
  return /[^ -~]/.test(lowered) ? lowered.normalize("NFD").replace(/[\u0300-\u036f]/g, "") : lowered;
}

/** Fuzzy search over a project's paths that lets typing go on. */
export class FileIndex {
  readonly #listFiles: ListFiles;
  #paths: Promise<string[]> | undefined;
  #lastUse = 0;

  constructor(listFiles: ListFiles) {
    this.#listFiles = listFiles;
  }

  /** Starts listing the files if they are not known, or no longer. */
  load(): Promise<string[]> {
    if (Date.now() - this.#lastUse > IDLE_MS) this.#paths = undefined;
    this.#lastUse = Date.now();
    // Without a list, completion still works a folder at a time.
    this.#paths ??= this.#listFiles().then(withFolders, () => []);
    return this.#paths;
  }

  /** The best paths for `query`, best first. Gives nothing once `signal` aborts. */
  async search(query: string, limit: number, signal: AbortSignal): Promise<string[]> {
    const [fuzzysort, paths] = await Promise.all([import("fuzzysort"), this.load()]);
    const wanted = folded(query);
    const byKind: string[][] = [[], [], [], []];
    for (let start = 0; start < paths.length; start += SLICE_SIZE) {
      for (const path of paths.slice(start, start + SLICE_SIZE)) {
        const kind = kindOfMatch(folded(path), wanted);
        const candidates = kind === undefined ? undefined : byKind[kind];
        if (candidates && candidates.length < MAX_CANDIDATES) candidates.push(path);
      }
      await new Promise(setImmediate);
      if (signal.aborted) return [];
    }
    const ranked = fuzzysort.go(query, byKind.flat(), { limit, threshold: 0 }).map(({ target }) => target);
    fuzzysort.cleanup();
    return ranked;
  }
}
