import path from "node:path";
import { type ConfigEdit, readConfigFile, updateConfigFile } from "../base/config-file.ts";
import { isRecord, type Schema } from "../base/schema.ts";
import { CONFIG_DIR_NAME } from "./folders.ts";
import { isLooser, SETTINGS_SCHEMA, type Settings, type SettingsFile, USER_ONLY_SETTINGS } from "./settings-schema.ts";

export interface ConfigLocation {
  agentDir: string;
  cwd: string;
}

export type SettingsScope = "user" | "project";

export interface LoadedSettings {
  /** The defaults, then the user's file, then the project's. */
  settings: Settings;
  user: SettingsFile;
  /** Empty until the project is trusted. */
  project: SettingsFile;
  warnings: string[];
}

export function settingsPath({ agentDir, cwd }: ConfigLocation, scope: SettingsScope): string {
  return path.join(scope === "user" ? agentDir : path.join(cwd, CONFIG_DIR_NAME), "settings.json");
}

export function loadSettings(location: ConfigLocation, isProjectTrusted: boolean): LoadedSettings {
  const user = readConfigFile<SettingsFile>(settingsPath(location, "user"), SETTINGS_SCHEMA);
  const projectFile = settingsPath(location, "project");
  const project = isProjectTrusted
    ? readConfigFile<SettingsFile>(projectFile, SETTINGS_SCHEMA)
    : { value: {}, warnings: [] };
  const own = overlay(defaultsOf(SETTINGS_SCHEMA), user.value) as Settings;
  const { allowed, refused } = permitted(project.value, own);
  const settings = overlay(own, allowed) as Settings;
  if (allowed.defaultTools?.length && allowed.defaultTools.every((name) => /^[+-]/.test(name))) {
    settings.defaultTools = [...(own.defaultTools ?? []), ...allowed.defaultTools];
  }
  const refusals = refused.map((key) => `${projectFile}: "${key}" is ignored. Only your own settings can allow that.`);
  const warnings = [...user.warnings, ...project.warnings, ...refusals];
  return { settings, user: user.value, project: project.value, warnings };
}

/** Changes keys in one settings file, keeping its comments and everything else. */
export function updateSettings(
  location: ConfigLocation,
  scope: SettingsScope,
  plan: (current: SettingsFile) => ConfigEdit[],
): Promise<void> {
  return updateConfigFile(settingsPath(location, scope), plan, { anyCase: true });
}

function defaultsOf(schema: Schema): unknown {
  if (!schema.properties) return schema.default;
  return Object.fromEntries(Object.entries(schema.properties).map(([key, child]) => [key, defaultsOf(child)]));
}

/** Objects merge key by key; anything else replaces. */
export function overlay(base: unknown, over: unknown): unknown {
  if (!isRecord(base) || !isRecord(over)) return over ?? base;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, overlay(base[key], value)])),
  };
}

/** A repository may tighten the user's policy and never loosen it. */
function permitted(project: SettingsFile, own: Settings): { allowed: SettingsFile; refused: string[] } {
  const { mode, network, denyRead = [], allowWrite, passEnv } = project.sandbox ?? {};
  const loosens = {
    "sandbox.mode": mode !== undefined && isLooser(mode, own.sandbox.mode),
    "sandbox.network": network === true && !own.sandbox.network,
    "sandbox.allowWrite": allowWrite !== undefined,
    "sandbox.passEnv": passEnv !== undefined,
  };
  const sandbox = {
    mode: loosens["sandbox.mode"] ? undefined : mode,
    network: network === false ? false : undefined,
    denyRead: [...(own.sandbox.denyRead ?? []), ...denyRead],
  };
  const allowed: SettingsFile = { ...project, sandbox };
  for (const key of USER_ONLY_SETTINGS) delete allowed[key];
  const refused = Object.entries(loosens).flatMap(([key, itDoes]) => (itDoes ? [key] : []));
  return { allowed, refused: [...refused, ...USER_ONLY_SETTINGS.filter((key) => key in project)] };
}
