import type { ResourceKind } from "../resource.ts";
import { scopeDir } from "../resource-index.ts";
import type { ConfigLocation, SettingsScope } from "../settings.ts";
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
  entry: PackageEntry;
  source: PackageSource;
}

/** The packages in one settings file, in its order. */
export function declaredIn(location: ConfigLocation, scope: SettingsScope, file: SettingsFile): DeclaredPackage[] {
  return (file.packages ?? []).map((written) => {
    const entry = typeof written === "string" ? { source: written } : written;
    return { scope, entry, source: parseSource(entry.source, scopeDir(location, scope)) };
  });
}
