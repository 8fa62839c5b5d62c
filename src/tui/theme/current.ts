import type { Appearance } from "./color.ts";
import { builtInTheme, Theme } from "./theme.ts";

/** Stands in until a theme is set or first used, so that importing this file builds none. */
const unset: Theme = new Proxy(Object.create(Theme.prototype), {
  get: (_, key) => {
    setTheme(builtInTheme("dark"));
    return Reflect.get(theme, key);
  },
});

/** Inherits from the theme in use, so it is safe to keep. It is the built-in dark theme until `setTheme` is called. */
export const theme: Theme = Object.create(unset);

/** Changes the theme in use. Components keep their old lines until they are invalidated. */
export function setTheme(next: Theme): void {
  if (next !== theme) Object.setPrototypeOf(theme, next);
}

/**
 * The theme that a `theme` setting names, from `custom` or the built-in ones. `LIGHT/DARK` names one for each
 * appearance of the terminal; no setting, or `system`, means `light/dark`.
 */
export function chooseTheme(
  setting: string | undefined,
  appearance: Appearance,
  custom: readonly Theme[] = [],
): Theme | undefined {
  const [light, dark = light] = (!setting || setting === "system" ? "light/dark" : setting).split("/");
  const name = (appearance === "light" ? light : dark)?.trim().toLowerCase();
  const own = custom.find((each) => each.name?.toLowerCase() === name);
  return own ?? (name === "light" || name === "dark" ? builtInTheme(name) : undefined);
}
