import { RESET } from "../ansi.ts";
import { type ColorMode, getColorMode } from "../terminal/capabilities.ts";
import { type Appearance, type ColorValue, colorSequence } from "./color.ts";
import { builtInColors, STAND_INS, type ThemeBg, type ThemeColor, type ThemeToken } from "./palettes.ts";

export interface ThemeOptions {
  name?: string;
  sourcePath?: string;
  appearance?: Appearance;
}

const THINKING_COLORS: Readonly<Record<string, ThemeColor>> = {
  minimal: "thinkingMinimal",
  low: "thinkingLow",
  medium: "thinkingMedium",
  high: "thinkingHigh",
  xhigh: "thinkingXhigh",
  max: "thinkingMax",
};

/** Styles text, and turns the style on again wherever a style nested in the text turns it off. */
function enclose(text: string, open: string, close: string): string {
  if (!open) return text;
  const inner = `${text}`;
  if (!inner.includes("\x1b")) return open + inner + close;
  return open + inner.replaceAll(close, close + open).replaceAll(RESET, RESET + open) + close;
}

/** Colours text by its role. Under `NO_COLOR` the colours are left out, while bold and the like remain. */
export class Theme {
  readonly name: string | undefined;
  readonly sourcePath: string | undefined;
  /** The background that the theme is meant for. */
  readonly appearance: Appearance;
  // Not `#` fields, which the current theme could not inherit.
  private readonly values: Partial<Record<ThemeToken, ColorValue>>;
  private readonly mode: ColorMode;
  private readonly sequences = { fg: new Map<ThemeToken, string>(), bg: new Map<ThemeToken, string>() };

  constructor(
    foregrounds: Partial<Record<ThemeColor, ColorValue>>,
    backgrounds: Partial<Record<ThemeBg, ColorValue>>,
    mode: ColorMode,
    options: ThemeOptions = {},
  ) {
    this.values = { ...foregrounds, ...backgrounds };
    this.mode = mode;
    this.name = options.name;
    this.sourcePath = options.sourcePath;
    this.appearance = options.appearance ?? "dark";
  }

  fg(color: ThemeColor, text: string): string {
    return enclose(text, this.getFgAnsi(color), "\x1b[39m");
  }

  bg(color: ThemeBg, text: string): string {
    return enclose(text, this.getBgAnsi(color), "\x1b[49m");
  }

  bold(text: string): string {
    return enclose(text, "\x1b[1m", "\x1b[22m");
  }

  italic(text: string): string {
    return enclose(text, "\x1b[3m", "\x1b[23m");
  }

  underline(text: string): string {
    return enclose(text, "\x1b[4m", "\x1b[24m");
  }

  inverse(text: string): string {
    return enclose(text, "\x1b[7m", "\x1b[27m");
  }

  strikethrough(text: string): string {
    return enclose(text, "\x1b[9m", "\x1b[29m");
  }

  getFgAnsi(color: ThemeColor): string {
    return this.sequence(color, "fg");
  }

  getBgAnsi(color: ThemeBg): string {
    return this.sequence(color, "bg");
  }

  getColorMode(): ColorMode {
    return this.mode;
  }

  getThinkingBorderColor(level: string): (text: string) => string {
    return (text) => this.fg(THINKING_COLORS[level] ?? "thinkingOff", text);
  }

  getBashModeBorderColor(): (text: string) => string {
    return (text) => this.fg("bashMode", text);
  }

  /** A token that the theme does not know gets the terminal's own colour. */
  private sequence(token: ThemeToken, layer: "fg" | "bg"): string {
    let sequence = this.sequences[layer].get(token);
    if (sequence === undefined) {
      const value = this.values[token] ?? this.values[STAND_INS[token] ?? token] ?? "";
      sequence = value === "" ? "" : colorSequence(value, layer, this.mode);
      this.sequences[layer].set(token, sequence);
    }
    return sequence;
  }
}

export function builtInTheme(appearance: Appearance, mode: ColorMode = getColorMode()): Theme {
  const colors = builtInColors(appearance);
  return new Theme(colors, colors, mode, { name: appearance, appearance });
}
