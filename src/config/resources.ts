import fs from "node:fs";
import { messageOf, UserError } from "../base/errors.ts";
import { resolveUserPath } from "./folders.ts";
import type { ProjectConfig } from "./project.ts";
import { RESOURCE_KINDS, type Resource, type ResourceKind, type SourceInfo, type Warn } from "./resource.ts";
import { ResourceFinder } from "./resource-files.ts";
import { BUILTIN_PREFIX, builtinSwitches, looseResources } from "./resource-index.ts";
import { readSkill, type Skill } from "./skills.ts";
import { type PromptTemplate, readTemplate } from "./templates.ts";

/** What one run adds, and which kinds it does not look for. What it adds loads in any case. */
export interface ResourceChoices {
  /** Paths, package sources and `builtin:NAME`. */
  extensions?: string[];
  noExtensions?: boolean;
  skills?: string[];
  noSkills?: boolean;
  promptTemplates?: string[];
  noPromptTemplates?: boolean;
  themes?: string[];
  noThemes?: boolean;
  /** Hears that a package is being installed. */
  onProgress?(message: string): void;
}

export interface Resources {
  extensions: { path: string; sourceInfo: SourceInfo }[];
  /** Built-in extensions that were asked for, or switched off, by name. */
  builtins: { enabled: string[]; disabled: string[] };
  skills: Skill[];
  prompts: PromptTemplate[];
  themes: string[];
  packageRoots: string[];
  /** Extensions and packages that should load and cannot be had. Any of them may be a guard. */
  failures: string[];
  warnings: string[];
}

/**
 * Everything that a session loads, strongest first: the command line, a trusted project, the user, packages.
 * Packages that are configured but missing are installed. What the command line names and cannot be had is a
 * `UserError`; any other fault is a failure or a warning.
 */
export async function discoverResources(config: ProjectConfig, choices: ResourceChoices = {}): Promise<Resources> {
  const warnings = new Set<string>();
  const warn: Warn = (message) => void warnings.add(message);
  const failures = new Set<string>();
  const fail: Warn = (message) => void failures.add(message);
  const sources = (choices.extensions ?? []).filter((entry) => !entry.startsWith(BUILTIN_PREFIX));
  const { noExtensions, noSkills, noPromptTemplates, noThemes } = choices;
  const skipped = { extensions: noExtensions, skills: noSkills, prompts: noPromptTemplates, themes: noThemes };
  const kinds = RESOURCE_KINDS.filter((kind) => !skipped[kind]);

  const found = await requestedResources(config.cwd, choices, warn);
  const needsPackages = sources.length > 0 || config.user.packages?.length || config.project.packages?.length;
  const packages = needsPackages ? await import("./packages/contents.ts") : undefined;
  const reporter = { warn, fail, onProgress: choices.onProgress };
  if (packages) found.push(...(await packages.temporaryResources(config, sources, reporter)));
  for (const kind of kinds) found.push(...(await looseResources(config, kind, kind === "extensions" ? fail : warn)));
  if (packages) found.push(...(await packages.configuredResources(config, kinds, reporter)));

  const enabled = (kind: ResourceKind): SourceInfo[] =>
    distinctFiles(found.filter((one) => one.kind === kind && one.enabled).map((one) => one.sourceInfo));
  const roots = found.flatMap(({ sourceInfo }) => (sourceInfo.origin === "package" && sourceInfo.baseDir) || []);
  return {
    extensions: enabled("extensions").map((sourceInfo) => ({ path: sourceInfo.path, sourceInfo })),
    builtins: chosenBuiltins(config, choices),
    skills: readNamed(enabled("skills"), readSkill, warn),
    prompts: readNamed(enabled("prompts"), readTemplate, warn),
    themes: enabled("themes").map((sourceInfo) => sourceInfo.path),
    packageRoots: [...new Set(roots)],
    failures: [...failures],
    warnings: [...warnings],
  };
}

/** The commands that templates and skills add to the prompt. */
export function slashCommandsOf({ skills, prompts }: Pick<Resources, "skills" | "prompts">): {
  name: string;
  description: string;
  argumentHint?: string;
  source: "prompt" | "skill";
  sourceInfo: SourceInfo;
}[] {
  return [
    ...prompts.map(({ name, description, argumentHint, sourceInfo }) => {
      return { name, description, argumentHint, source: "prompt" as const, sourceInfo };
    }),
    ...skills.map(({ name, description, sourceInfo }) => {
      return { name: `skill:${name}`, description, source: "skill" as const, sourceInfo };
    }),
  ];
}

async function requestedResources(cwd: string, choices: ResourceChoices, warn: Warn): Promise<Resource[]> {
  const requests = [
    ["skills", "--skill", choices.skills],
    ["prompts", "--prompt-template", choices.promptTemplates],
    ["themes", "--theme", choices.themes],
  ] as const;
  const resources: Resource[] = [];
  for (const [kind, flag, entries = []] of requests) {
    for (const target of entries.map((entry) => resolveUserPath(cwd, entry))) {
      if (!fs.existsSync(target)) throw new UserError(`${flag} names ${target}, which does not exist. Check the path.`);
      const files = await new ResourceFinder(kind, warn).at(target);
      if (files.length === 0) warn(`${flag} names ${target}, which holds no ${kind}.`);
      for (const path of files) {
        resources.push({
          kind,
          enabled: true,
          sourceInfo: { path, source: "cli", scope: "temporary", origin: "top-level" },
        });
      }
    }
  }
  return resources;
}

function chosenBuiltins(config: ProjectConfig, choices: ResourceChoices): Resources["builtins"] {
  const switches = choices.noExtensions ? new Map<string, boolean>() : builtinSwitches(config);
  for (const entry of choices.extensions ?? []) {
    if (entry.startsWith(BUILTIN_PREFIX)) switches.set(entry.slice(BUILTIN_PREFIX.length), true);
  }
  const names = [...switches.keys()];
  return { enabled: names.filter((name) => switches.get(name)), disabled: names.filter((name) => !switches.get(name)) };
}

/** A file that is reached twice, as through a link, counts once. */
function distinctFiles(files: SourceInfo[]): SourceInfo[] {
  const byTarget = new Map<string, SourceInfo>();
  for (const file of files) {
    const target = fs.realpathSync.native(file.path);
    if (!byTarget.has(target)) byTarget.set(target, file);
  }
  return [...byTarget.values()];
}

/** Of two with one name the first is kept. A file that cannot be read does not stop the others. */
function readNamed<Named extends Skill | PromptTemplate>(
  files: SourceInfo[],
  read: (file: SourceInfo, warn: Warn) => Named | undefined,
  warn: Warn,
): Named[] {
  const byName = new Map<string, Named>();
  for (const file of files) {
    try {
      const one = read(file, warn);
      const first = one && byName.get(one.name);
      if (first) warn(`${file.path} is not loaded: ${first.filePath} has the name "${first.name}" too. Rename one.`);
      else if (one) byName.set(one.name, one);
    } catch (error) {
      warn(messageOf(error));
    }
  }
  return [...byName.values()];
}
