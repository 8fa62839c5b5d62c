import type { Paint } from "../components/box.ts";
import type { EditorTheme } from "../editor/theme.ts";
import type { SelectListTheme, SettingsListTheme } from "../lists/themes.ts";
import { theme } from "./current.ts";
import type { ThemeColor } from "./palettes.ts";

/** Paints in whichever theme is current when it is called. */
export function painter(color: ThemeColor): Paint {
  return (text) => theme.fg(color, text);
}

export function getSelectListTheme(): SelectListTheme {
  return {
    selectedPrefix: painter("accent"),
    selectedText: (text) => theme.fg("accent", theme.bold(text)),
    description: painter("dim"),
    scrollInfo: painter("dim"),
    noMatch: painter("dim"),
  };
}

export function getSettingsListTheme(): SettingsListTheme {
  return {
    label: (text, selected) => (selected ? theme.fg("accent", theme.bold(text)) : text),
    value: (text, selected) => theme.fg(selected ? "accent" : "muted", text),
    description: painter("dim"),
    get cursor(): string {
      return theme.fg("accent", "› ");
    },
    hint: painter("dim"),
  };
}

export function getEditorTheme(): EditorTheme {
  return { borderColor: painter("borderMuted"), selectList: getSelectListTheme() };
}
