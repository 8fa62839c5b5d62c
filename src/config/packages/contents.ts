import fs from "node:fs";
import path from "node:path";
import { isOffline } from "../../ai/registry.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import { stateDirOf } from "../folders.ts";
import type { ProjectConfig } from "../project.ts";
import { RESOURCE_KINDS, type Resource, type ResourceKind, type SourceInfo, type Warn } from "../resource.ts";
import { ResourceFinder } from "../resource-files.ts";
import { filterOf } from "../resource-filters.ts";
import { scopesOf } from "../resource-index.ts";
import { type DeclaredPackage, declaredIn, type PackageEntry } from "./declared.ts";
import { isInstalled, type PackageSource, parseSource } from "./source.ts";

interface Reporter {
  warn: Warn;
  /** Hears of a package that may hold extensions and cannot be had. Defaults to `warn`. */
  fail?: Warn;
  onProgress?(message: string): void;
}

interface ActivePackage extends DeclaredPackage {
  amendment?: PackageEntry;
}

interface Selection {
  kinds: readonly ResourceKind[];
  scope: SourceInfo["scope"];
  /** Each one amends those before it. */
  entries: PackageEntry[];
}

/** The packages that count. A project's entry replaces the user's, or amends it if `autoload` is false. */
export function activePackages(config: ProjectConfig, warn?: Warn): ActivePackage[] {
  const active = new Map<string, ActivePackage>();
  for (const declared of scopesOf(config).flatMap((scope) => declaredIn(config, scope, config[scope], warn))) {
    const stronger = active.get(declared.source.identity);
    if (!stronger) active.set(declared.source.identity, declared);
    else if (stronger.entry.autoload === false)
      active.set(declared.source.identity, { ...declared, amendment: stronger.entry });
  }
  return [...active.values()];
}

/** What the packages in the settings offer. A package that cannot be had is reported, and the others still load. */
export async function configuredResources(
  config: ProjectConfig,
  kinds: readonly ResourceKind[],
  reporter: Reporter,
): Promise<Resource[]> {
  const resources: Resource[] = [];
  const fail = (kinds.includes("extensions") && reporter.fail) || reporter.warn;
  for (const { scope, source, entry, amendment } of kinds.length > 0 ? activePackages(config, fail) : []) {
    try {
      if (!isInstalled(source)) await fetchPackage(config, source, reporter);
      const entries = amendment ? [entry, amendment] : [entry];
      resources.push(...(await packageResources(source, { kinds, scope, entries }, reporter.warn)));
    } catch (error) {
      const remove = `belay remove ${scope === "project" ? "-l " : ""}${source.label}`;
      const report = entry.extensions?.length === 0 && !amendment ? reporter.warn : fail;
      report(`The package ${source.label} is not loaded. ${messageOf(error)}\nTo do without it: ${remove}`);
    }
  }
  return resources;
}

/** What `-e` names. A package is kept in a cache, which serves when it cannot be brought up to date. */
export async function temporaryResources(
  config: ProjectConfig,
  written: string[],
  reporter: Reporter,
): Promise<Resource[]> {
  const resources: Resource[] = [];
  for (const text of written) {
    const source = parseSource(text, path.join(stateDirOf(config.agentDir), "packages"), config.cwd);
    if (!isInstalled(source)) await fetchPackage(config, source, reporter);
    else if (source.type !== "local" && !source.isExact && !isOffline(process.env)) {
      await fetchPackage(config, source, reporter).catch((error) =>
        reporter.warn(`Using the cached copy of ${source.label}. ${messageOf(error)}`),
      );
    }
    const found = await packageResources(
      source,
      { kinds: RESOURCE_KINDS, scope: "temporary", entries: [] },
      reporter.warn,
    );
    if (found.length === 0)
      throw new UserError(`-e names ${source.label}, which holds nothing to load. Check the path.`);
    resources.push(...found);
  }
  return resources;
}

async function fetchPackage(config: ProjectConfig, source: PackageSource, { onProgress }: Reporter): Promise<void> {
  if (source.type !== "local") onProgress?.(`Installing ${source.label}`);
  const { installPackage } = await import("./install.ts");
  await installPackage(source, { npmCommand: config.settings.npmCommand });
}

/** Every file that the package offers, marked with whether the entries' filters let it load. */
export async function packageResources(source: PackageSource, selection: Selection, warn: Warn): Promise<Resource[]> {
  const { root, label } = source;
  const isFile = fs.statSync(root).isFile();
  const baseDir = isFile ? path.dirname(root) : root;
  const origin = isFile && selection.scope === "temporary" ? "top-level" : "package";
  const resources: Resource[] = [];
  for (const kind of selection.kinds) {
    const allows = await entryFilter(selection.entries, kind, baseDir);
    for (const file of await new ResourceFinder(kind, warn).inPackage(root)) {
      const sourceInfo: SourceInfo = {
        path: file,
        source: origin === "package" ? label : "cli",
        scope: selection.scope,
        origin,
        baseDir: isFile ? undefined : root,
      };
      resources.push({ kind, sourceInfo, enabled: allows(file) });
    }
  }
  return resources;
}

async function entryFilter(
  [entry, amendment]: PackageEntry[],
  kind: ResourceKind,
  base: string,
): Promise<(file: string) => boolean> {
  const allows = await filterOf(entry?.[kind] ?? [], base);
  const amends = await filterOf(amendment?.[kind] ?? [], base);
  const startsOff = entry?.autoload === false || entry?.[kind]?.length === 0;
  return (file) => amends(file, allows(file, startsOff ? false : undefined));
}
