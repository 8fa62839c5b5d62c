// Trust is given to a folder, which the model can write. So it covers only the content that the user has said yes to,
// and what is older than the model's first chance to write there.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { openingTimes } from "../base/opened-folders.ts";
import { ancestorsOf, destinationOf, realPathOf } from "../base/paths.ts";
import { bytesAt } from "../base/peek.ts";
import { appendRecord, readRecords } from "../base/records.ts";
import { CONFIG_DIR_NAME, namesIn, stateDirOf } from "./folders.ts";

/** What a project's configuration folder may hold that takes effect. */
const GUARDED = /^((settings|mcp)\.json|extensions|skills|prompts|themes|agents|(append_)?system\.md)$/i;
/** Not the other files, which are an extension's own state or a skill's assets. */
const CODE = /\.(?:[cm]?[jt]sx?|node|wasm)$|[\\/]package\.json$/i;
const TEXT = /\.(?:md|json)$/i;
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`](\.\.?(?:\/[^"'`\n]*)?)["'`]/g;
const NOT_DATA = /(?<!\.json)$/i;
const IMPORT_ENDINGS = "ts tsx mts cts js jsx mjs cjs node".split(" ");
const MAX_HASHED_BYTES = 16 << 20;

interface Location {
  agentDir: string;
  cwd: string;
}

export interface LoadedFile {
  path: string;
  /** When the model could first write it, and the latest change to it or to a folder or link on the way there. */
  openedAt: number;
  changedAt: number;
}

/** One line of the record: the SHA-256 of files that a project may load, by their paths from its folder. */
interface Approval {
  project: string;
  files: Record<string, string>;
}

const recordOf = (agentDir: string): string => path.join(stateDirOf(agentDir), "trusted.jsonl");

/** The files and folders of a project that take effect only once it is trusted. */
export function guardedPaths(cwd: string): string[] {
  const configDir = path.join(cwd, CONFIG_DIR_NAME);
  const shared = ancestorsOf(cwd).flatMap((folder) =>
    folder === os.homedir() ? [] : path.join(folder, ".agents/skills"),
  );
  return [
    ...namesIn(configDir).flatMap((name) => (GUARDED.test(name) ? path.join(configDir, name) : [])),
    ...shared.filter((folder) => fs.existsSync(folder)),
  ];
}

/** What the project would load. `named` is the extensions and packages that its settings take from elsewhere. */
export function loadedFiles({ agentDir, cwd }: Location, named: string[] = []): LoadedFile[] {
  const files: LoadedFile[] = [];
  const seen = new Set<string>();
  const visit = (file: string, wanted: RegExp, above: Omit<LoadedFile, "path">): void => {
    const real = realPathOf(file);
    if (!real || seen.has(real)) return;
    const [link, entry] = [fs.lstatSync(file), fs.statSync(real)];
    const changedAt = Math.max(above.changedAt, link.ctimeMs, entry.ctimeMs);
    const openedAt = Math.min(above.openedAt, link.isSymbolicLink() ? since(real) : above.openedAt);
    if (entry.isFile() && wanted.test(file)) files.push({ path: file, openedAt, changedAt });
    if (!entry.isDirectory()) return;
    seen.add(real);
    for (const name of namesIn(real))
      if (name !== "node_modules" && name !== ".git") visit(path.join(file, name), wanted, { openedAt, changedAt });
  };
  const openedSince = openingTimes(stateDirOf(agentDir));
  const since = (file: string): number => openedSince(destinationOf(file));
  for (const top of guardedPaths(cwd)) {
    // A whole `.pi` can be moved or linked into place without a change to what is in it.
    const above = { openedAt: Math.min(since(cwd), since(top)), changedAt: fs.lstatSync(path.dirname(top)).ctimeMs };
    visit(top, /extensions$/i.test(top) ? CODE : TEXT, above);
  }
  for (const top of named) visit(top, CODE, { openedAt: since(top), changedAt: 0 });
  const known = new Set(files.map((file) => realPathOf(file.path)));
  // The list grows as it is read, so imports of imports are followed too.
  for (const { path: importer } of files) {
    for (const file of CODE.test(importer) ? importedBy(importer) : []) {
      if (!known.has(file)) visit(file, NOT_DATA, { openedAt: since(file), changedAt: 0 });
      known.add(file);
    }
  }
  return files;
}

/** The real path of each file that a relative import in `importer` could mean. */
function importedBy(importer: string): string[] {
  const source = bytesAt(importer, MAX_HASHED_BYTES)?.toString() ?? "";
  const folder = path.dirname(destinationOf(importer));
  return Array.from(source.matchAll(RELATIVE_IMPORT), ([, specifier = ""]) => path.resolve(folder, specifier))
    .flatMap((target) => {
      const stems = [target.replace(/\.[cm]?jsx?$/, ""), path.join(target, "index")];
      return [target, ...stems.flatMap((stem) => IMPORT_ENDINGS.map((ending) => `${stem}.${ending}`))];
    })
    .flatMap((file) => realPathOf(file) ?? [])
    .filter((file) => fs.statSync(file).isFile());
}

/** Those of `files` whose present content the user has never approved for this project. */
export function unapproved(location: Location, files: LoadedFile[]): LoadedFile[] {
  if (files.length === 0) return [];
  const project = destinationOf(location.cwd);
  const approvals = readRecords<Approval>(recordOf(location.agentDir)).filter((one) => one.project === project);
  return files.filter((file) => {
    const [name, digest] = entryOf(location, file);
    return !approvals.some((approval) => approval.files?.[name] === digest);
  });
}

/** Earlier versions stay approved, so that going back and forth between branches raises no question. */
export function approve(location: Location, files: LoadedFile[]): void {
  const entries = unapproved(location, files).map((file) => entryOf(location, file));
  if (entries.length === 0) return;
  appendRecord(recordOf(location.agentDir), {
    project: destinationOf(location.cwd),
    files: Object.fromEntries(entries),
  });
}

/** Runs a change that the user asked Belay to make to one of a project's files, which is no reason to ask again. */
export async function keepingApproval<T>(location: Location, file: string, change: () => Promise<T>): Promise<T> {
  const current = (): LoadedFile[] => loadedFiles(location).filter((one) => one.path === file);
  const wasApproved = unapproved(location, current()).every((one) => one.changedAt < one.openedAt);
  const result = await change();
  if (wasApproved) approve(location, current());
  return result;
}

/** Where trusted projects have their packages installed. Those are too large to check, so the sandbox locks them. */
export function installedPackages(agentDir: string): string[] {
  const projects = new Set(readRecords<Approval>(recordOf(agentDir)).flatMap(({ project }) => project ?? []));
  return [...projects]
    .flatMap((project) => ["npm", "git"].map((name) => path.join(project, CONFIG_DIR_NAME, name)))
    .filter((folder) => fs.existsSync(folder));
}

function entryOf({ cwd }: Location, file: LoadedFile): [name: string, digest: string] {
  const bytes = bytesAt(file.path, MAX_HASHED_BYTES);
  // Most runs have nothing to hash, and should not pay for loading the module.
  const digest = bytes && process.getBuiltinModule("node:crypto").createHash("sha256").update(bytes).digest("hex");
  return [path.relative(cwd, file.path), digest ?? `changed at ${file.changedAt}`];
}
