import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ancestorsOf } from "./folders.ts";
import type { ProjectConfig } from "./project.ts";
import type { Resource, ResourceKind, SourceInfo, Warn } from "./resource.ts";
import { ResourceFinder } from "./resource-files.ts";
import { filterOf, isFilter, switchOf } from "./resource-filters.ts";
import { type ConfigLocation, type SettingsScope, settingsPath } from "./settings.ts";

export const BUILTIN_PREFIX = "builtin:";

/** The folder that holds a scope's settings, resources and packages. */
export const scopeDir = (location: ConfigLocation, scope: SettingsScope): string =>
  path.dirname(settingsPath(location, scope));

/** The scopes that count, strongest first. */
export const scopesOf = ({ trust }: ProjectConfig): SettingsScope[] =>
  trust === "trusted" ? ["project", "user"] : ["user"];

/** The resources that are in no package: those that the settings name, and those in the standard folders. */
export async function looseResources(config: ProjectConfig, kind: ResourceKind, warn: Warn): Promise<Resource[]> {
  const finder = new ResourceFinder(kind, warn);
  const resources: Resource[] = [];
  for (const scope of scopesOf(config)) {
    const baseDir = scopeDir(config, scope);
    const entries = (config[scope][kind] ?? []).filter((entry) => !entry.startsWith(BUILTIN_PREFIX));
    const allows = await filterOf(entries.filter(isFilter), baseDir);
    const add = (files: string[], source: string): void => {
      for (const file of files) {
        const sourceInfo: SourceInfo = { path: file, source, scope, origin: "top-level", baseDir };
        const enabled = switchOf(config.project[kind] ?? [], file, scopeDir(config, "project")) ?? allows(file);
        resources.push({ kind, sourceInfo, enabled });
      }
    };
    add(await finder.named(entries, baseDir, settingsPath(config, scope)), "local");
    const folders = [path.join(baseDir, kind), ...(kind === "skills" ? sharedSkillFolders(config.cwd, scope) : [])];
    for (const folder of folders) add(await finder.inFolder(folder), "auto");
  }
  return resources;
}

/** The folders that all agents share: the user's, or those from `cwd` up to the root of its repository. */
function sharedSkillFolders(cwd: string, scope: SettingsScope): string[] {
  const skillsIn = (folder: string): string => path.join(folder, ".agents/skills");
  if (scope === "user") return [skillsIn(os.homedir())];
  const ancestors = ancestorsOf(cwd);
  const root = ancestors.findIndex((folder) => fs.existsSync(path.join(folder, ".git")));
  return ancestors
    .slice(0, root < 0 ? undefined : root + 1)
    .filter((folder) => folder !== os.homedir())
    .map(skillsIn);
}

/** The built-in extensions that the settings switch on (true) or off. The project's word outranks the user's. */
export function builtinSwitches({ user, project }: ProjectConfig): Map<string, boolean> {
  const switches = new Map<string, boolean>();
  for (const entry of [...(user.extensions ?? []), ...(project.extensions ?? [])]) {
    const [, sign, name] = /^([!+-]?)builtin:(.+)/.exec(entry) ?? [];
    if (name) switches.set(name, sign === "" || sign === "+");
  }
  return switches;
}
