import { messageOf } from "../../base/errors.ts";
import type { ResourceKind, Warn } from "../resource.ts";
import { scopeDir } from "../resource-index.ts";
import { type ConfigLocation, type SettingsScope, settingsPath } from "../settings.ts";
import type { SettingsFile } from "../settings-schema.ts";
import { type PackageSource, parseSource } from "./source.ts";

/** An entry of the `packages` setting, in its long form. */
export interface PackageEntry extends Partial<Record<ResourceKind, string[]>> {
  source: string;
  /** If false, nothing loads but what the filters name. In a project, they amend the user's entry. */
  autoload?: boolean;
}

export interface DeclaredPackage {
  scope: SettingsScope;
  /** Its place in the setting. */
  index: number;
  entry: PackageEntry;
  source: PackageSource;
}

/** The packages in one settings file. An entry that makes no sense is left out, with a warning. */
export function declaredIn(
  location: ConfigLocation,
  scope: SettingsScope,
  file: SettingsFile,
  warn?: Warn,
): DeclaredPackage[] {
  return (file.packages ?? []).flatMap((written, index) => {
    const entry = typeof written === "string" ? { source: written } : written;
    try {
      return { scope, index, entry, source: parseSource(entry.source, scopeDir(location, scope)) };
    } catch (error) {
      warn?.(`${settingsPath(location, scope)}: ${messageOf(error)}`);
      return [];
    }
  });
}
