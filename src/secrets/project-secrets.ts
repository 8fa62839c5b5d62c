import type { Workspace } from "../workspace/workspace.ts";
import { Committed } from "./committed.ts";
import type { FileSearch } from "./file-search.ts";
import { KeptSecrets } from "./kept-secrets.ts";
import { loadMaskingKey, mapStrings, SecretMasker } from "./masker.ts";
import { isMadeOfWords, secretsInEnvironment } from "./named-values.ts";

/** Long enough for the request to be on its way. */
const SEARCH_DELAY_MS = 50;
const MAX_COMMAND_LENGTH = 2000;

export interface ProjectSecretsOptions {
  cwd: string;
  stateDir: string;
  /** Belay's own logins, which are masked whatever else is true of them. */
  known(): Iterable<string>;
  /** False lets all text through. Placeholders still work, and exports are still masked. */
  isMasking?: boolean;
  /** The environment of the model's commands. */
  commandEnv?(): Record<string, string | undefined>;
  /** Whether the values behind placeholders are stored, so that they outlive this process. */
  keepsValues?(): boolean;
}

/** The secrets that work in one folder may come across: where each is from, and who may use it. */
export class ProjectSecrets {
  readonly #options: ProjectSecretsOptions;
  readonly #masker: SecretMasker;
  readonly #kept: KeptSecrets;
  readonly #committed: Committed;
  /** The real paths of the files that have held each secret. */
  readonly #sources = new Map<string, Set<string>>();
  /** Those that the model's own tools have come across. */
  readonly #met = new Set<string>();
  #inEnvironment: Set<string> | undefined;
  #files: FileSearch | undefined;
  #looking: Promise<unknown> = Promise.resolve();
  #isSearchDue = true;

  constructor(options: ProjectSecretsOptions) {
    let loadedKey: string | undefined;
    const key = (): string => (loadedKey ??= loadMaskingKey(options.stateDir));
    this.#options = options;
    this.#masker = new SecretMasker({ key, known: options.known, publicAmong: (values) => this.#publicAmong(values) });
    this.#kept = new KeptSecrets(options.stateDir, options.cwd, key);
    this.#committed = new Committed(options.cwd);
  }

  mask(text: string, onMasked?: (secret: string) => void): string {
    if (this.#options.isMasking === false) return text;
    this.#learnEnvironment();
    return this.#masker.mask(text, onMasked);
  }

  maskDeep<T>(json: T): T {
    if (this.#options.isMasking === false) return mapStrings(json, String);
    this.#learnEnvironment();
    return this.#masker.maskDeep(json);
  }

  /** Masks just as `mask` does, and notes that the model's tools can read the secrets in this text. */
  maskReadable(text: string): string {
    return this.mask(text, (secret) => {
      if (this.#met.has(secret)) return;
      this.#met.add(secret);
      const canBeLost = this.#sources.has(secret) || !this.#inEnvironment?.has(secret);
      if (canBeLost && this.#options.keepsValues?.()) this.#kept.keep(this.#masker.placeholderFor(secret), secret);
    });
  }

  /** Searches the whole project again, as is due once the user has had a turn: soon, or at the next `catchUp`. */
  expectChanges(): void {
    this.#isSearchDue = true;
    setTimeout(() => this.#isSearchDue && void this.catchUp(), SEARCH_DELAY_MS).unref();
  }

  /** Learns from the settings files that are new or have changed, and from those that are `named`, wherever they lie. */
  async catchUp(named?: { files?: string[]; command?: string; workspace: Workspace }): Promise<void> {
    if (this.#options.isMasking === false) return;
    const files = await this.#look();
    const words = named?.command?.slice(0, MAX_COMMAND_LENGTH).split(/[\s'"=<>|;&()]+/) ?? [];
    if (named) await files.readNamed([...(named.files ?? []), ...words], named.workspace);
  }

  /** A masker for other eyes than the model's: it spares nothing that is committed, and has its own count. */
  async maskerForExport(): Promise<SecretMasker> {
    const { stateDir, known } = this.#options;
    const { FileSearch } = await import("./file-search.ts");
    const files = new FileSearch(this.#roots, (secret) => masker.learn(secret));
    const publicAmong = (values: string[]): string[] => values.filter((value) => this.#isName(value, files));
    const masker: SecretMasker = new SecretMasker({ key: () => loadMaskingKey(stateDir), known, publicAmong });
    await files.search();
    for (const secret of [...this.#learnEnvironment(), ...this.#sources.keys(), ...this.#met]) masker.learn(secret);
    return masker;
  }

  /** The value behind a placeholder, if the model's tools could get at it anyway. `confined` has their rights. */
  async usableSecret(placeholder: string, confined: Workspace): Promise<string | undefined> {
    this.#learnEnvironment();
    const kept = this.#kept.find(placeholder);
    const secret = this.#masker.secretBehind(placeholder) ?? kept;
    if (secret === undefined) return undefined;
    // After a restart, no file may be left to learn it from.
    this.#masker.learn(secret);
    const isInCommands = Object.values(this.#options.commandEnv?.() ?? {}).some((value) => value?.includes(secret));
    if (this.#met.has(secret) || isInCommands) return secret;
    const reads = await Promise.allSettled([...(this.#sources.get(secret) ?? [])].map((file) => confined.stat(file)));
    return (reads.length > 0 ? reads.some(({ status }) => status === "fulfilled") : kept) ? secret : undefined;
  }

  /** From now on this text is masked too. */
  learn(spelling: string): void {
    this.#masker.learn(spelling);
  }

  placeholderFor(secret: string): string {
    return this.#masker.placeholderFor(secret);
  }

  get #roots(): string[] {
    return [this.#options.cwd, this.#committed.worktree ?? this.#options.cwd];
  }

  #look(): Promise<FileSearch> {
    const looking = this.#looking.then(async () => {
      if (!this.#files) {
        const { FileSearch } = await import("./file-search.ts");
        this.#files = new FileSearch(this.#roots, (secret, file) => this.#learn(secret, file), this.#committed);
      }
      const isSearchDue = this.#isSearchDue;
      this.#isSearchDue = false;
      await (isSearchDue ? this.#files.search() : this.#files.glance());
      return this.#files;
    });
    this.#looking = looking;
    return looking;
  }

  #learn(secret: string, file: string): void {
    this.#masker.learn(secret);
    this.#sources.set(secret, (this.#sources.get(secret) ?? new Set<string>()).add(file));
  }

  #learnEnvironment(): Set<string> {
    if (this.#inEnvironment) return this.#inEnvironment;
    this.#inEnvironment = new Set(secretsInEnvironment(process.env));
    for (const secret of this.#inEnvironment) this.#masker.learn(secret);
    return this.#inEnvironment;
  }

  #publicAmong(values: string[]): string[] {
    const others = values.filter((value) => !this.#isName(value));
    return [...values.filter((value) => this.#isName(value)), ...this.#committed.among(others)];
  }

  #isName(value: string, files = this.#files): boolean {
    return isMadeOfWords(value) && (files?.names.has(value) || this.#options.cwd.split(/[\\/]/).includes(value));
  }
}
