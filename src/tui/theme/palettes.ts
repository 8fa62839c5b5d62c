import type { Appearance } from "./color.ts";

/** The few colours that the built-in themes are made of. Text is left in the terminal's own colour. */
const PALETTES = {
  dark: {
    text: "",
    soft: "#a3aab5",
    faint: "#7d8590",
    line: "#4b525c",
    teal: "#6cc5c0",
    blue: "#82aeea",
    violet: "#b8a1ea",
    green: "#8cc98f",
    amber: "#e2b86f",
    coral: "#e9a07c",
    red: "#f08585",
    panel: "#262a31",
    selection: "#333c4a",
    greenWash: "#21392a",
    redWash: "#46272b",
    amberWash: "#574620",
  },
  light: {
    text: "",
    soft: "#565e69",
    faint: "#6e7681",
    line: "#bcc2ca",
    teal: "#0b7678",
    blue: "#2860b4",
    violet: "#7348b8",
    green: "#25763a",
    amber: "#8f6200",
    coral: "#ac4f1c",
    red: "#bf3038",
    panel: "#f0f2f4",
    selection: "#dce5f0",
    greenWash: "#d9f2dd",
    redWash: "#fde1e1",
    amberWash: "#fbe9a9",
  },
} satisfies Record<Appearance, Record<string, string>>;

type Swatch = keyof typeof PALETTES.dark;

/** Every colour of text that a theme names, with the swatch that the built-in themes give it. */
const FOREGROUNDS = {
  accent: "teal",
  border: "line",
  borderAccent: "teal",
  borderMuted: "line",
  success: "green",
  error: "red",
  warning: "amber",
  muted: "soft",
  dim: "faint",
  text: "text",
  thinkingText: "faint",
  userMessageText: "text",
  customMessageText: "text",
  customMessageLabel: "violet",
  toolTitle: "text",
  toolOutput: "soft",
  mdHeading: "teal",
  mdLink: "blue",
  mdLinkUrl: "faint",
  mdCode: "violet",
  mdCodeBlock: "text",
  mdCodeBlockBorder: "faint",
  mdQuote: "soft",
  mdQuoteBorder: "line",
  mdHr: "line",
  mdListBullet: "faint",
  toolDiffAdded: "green",
  toolDiffRemoved: "red",
  toolDiffContext: "soft",
  syntaxComment: "faint",
  syntaxKeyword: "violet",
  syntaxFunction: "blue",
  syntaxVariable: "teal",
  syntaxString: "green",
  syntaxNumber: "coral",
  syntaxType: "amber",
  syntaxOperator: "soft",
  syntaxPunctuation: "soft",
  thinkingOff: "line",
  thinkingMinimal: "faint",
  thinkingLow: "blue",
  thinkingMedium: "teal",
  thinkingHigh: "violet",
  thinkingXhigh: "coral",
  thinkingMax: "red",
  bashMode: "amber",
  scrollbarTrack: "line",
  scrollbarThumb: "soft",
  searchMatchText: "text",
} satisfies Record<string, Swatch>;

const BACKGROUNDS = {
  selectedBg: "selection",
  userMessageBg: "panel",
  customMessageBg: "panel",
  toolPendingBg: "panel",
  toolSuccessBg: "greenWash",
  toolErrorBg: "redWash",
  searchMatchBg: "amberWash",
} satisfies Record<string, Swatch>;

export type ThemeColor = keyof typeof FOREGROUNDS;
export type ThemeBg = keyof typeof BACKGROUNDS;
export type ThemeToken = ThemeColor | ThemeBg;

export const SWATCHES: Readonly<Record<ThemeToken, Swatch>> = { ...FOREGROUNDS, ...BACKGROUNDS };

/** Tokens that a theme may leave out, with the token that then stands in. */
export const STAND_INS: Readonly<Partial<Record<ThemeToken, ThemeToken>>> = {
  scrollbarTrack: "muted",
  scrollbarThumb: "text",
  searchMatchBg: "selectedBg",
  searchMatchText: "text",
  thinkingMax: "thinkingXhigh",
};

export function builtInColors(appearance: Appearance): Record<ThemeToken, string> {
  const entries = Object.entries(SWATCHES).map(([token, swatch]) => [token, PALETTES[appearance][swatch]]);
  return Object.fromEntries(entries);
}
