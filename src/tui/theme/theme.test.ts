import { expect, test } from "vitest";
import { stripTerminalSequences } from "../ansi.ts";
import { parseColor } from "./color.ts";
import { chooseTheme, setTheme, theme } from "./current.ts";
import { highlightCode } from "./highlight.ts";
import { getLanguageFromPath, LANGUAGES } from "./languages.ts";
import { builtInColors } from "./palettes.ts";
import { builtInTheme } from "./theme.ts";
import { themeFromJson } from "./theme-file.ts";

const file = {
  name: "sea",
  vars: { sea: "deep", deep: "#0af" },
  colors: { accent: "sea", muted: 244, text: "", userMessageBg: "#eeeeee" },
};

test("a theme file is drawn as well as the terminal allows", () => {
  const accent = (mode) => themeFromJson(file, undefined, mode).fg("accent", "x");
  expect(accent("truecolor")).toBe("\x1b[38;2;0;170;255mx\x1b[39m");
  expect(accent("256color")).toBe("\x1b[38;5;39mx\x1b[39m");
  expect(accent("none")).toBe("x");
});

test("missing colours come from the built-in theme of the same appearance", () => {
  expect(themeFromJson(file, undefined, "truecolor").getFgAnsi("error")).toBe(
    builtInTheme("light", "truecolor").getFgAnsi("error"),
  );
});

test.each([
  [{ name: "a", colors: { accent: "bleu" } }, /a\.json.*accent is "bleu"/],
  [{ name: "a", vars: { x: "y", y: "x" }, colors: { accent: "x" } }, /x, y refer to each other/],
  [{ name: "a", colors: { accent: 300 } }, /colors\.accent/],
  [{ colors: {} }, /name/],
])("a faulty theme file is refused with the cause: %j", (json, message) => {
  expect(() => themeFromJson(json, "a.json")).toThrow(message);
});

test("perceptual colours become sRGB", () => {
  expect(parseColor("oklch(100% 0 0)")).toEqual([255, 255, 255]);
  expect(parseColor("okhsl(0 0% 50%)")).toEqual([119, 119, 119]);
  expect(parseColor("oklch(62.8% 0.4 29.23)")).toEqual([255, expect.closeTo(0, -1), expect.closeTo(0, -1)]);
});

test("a nested colour gives way to the outer one again", () => {
  const dark = builtInTheme("dark", "256color");
  expect(dark.fg("error", `${dark.fg("dim", "a")}b`)).toContain(`${dark.getFgAnsi("error")}b`);
});

test("the setting picks a theme for the terminal's appearance", () => {
  const sea = themeFromJson(file);
  expect(chooseTheme(undefined, "light").name).toBe("light");
  expect(chooseTheme("sea/dark", "light", [sea])).toBe(sea);
  expect(chooseTheme("sea/dark", "dark", [sea]).name).toBe("dark");
  expect(chooseTheme("missing", "dark")).toBeUndefined();
});

test.each([
  ["dark", "#16181d"],
  ["light", "#ffffff"],
])("text in the %s theme has a contrast of at least 4.5", (appearance, background) => {
  const luminance = (color) => {
    const [red, green, blue] = parseColor(color).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  for (const [token, color] of Object.entries(builtInColors(appearance))) {
    if (!color || /Bg$|border|Hr$|Off$|scrollbar/i.test(token)) continue;
    const ratio = luminance(color) / luminance(background);
    expect(Math.max(ratio, 1 / ratio), token).toBeGreaterThanOrEqual(4.5);
  }
});

test("every language loads, and highlighting keeps the text", () => {
  setTheme(builtInTheme("dark", "truecolor"));
  const code = `const a = "<b> &amp; 'c'";\n\n/* two\nlines */`;
  for (const language of Object.keys(LANGUAGES)) {
    expect(stripTerminalSequences(highlightCode(code, language).join("\n"))).toBe(code);
  }
  expect(highlightCode(code, getLanguageFromPath("src/a.TSX"))[0]).toContain(theme.fg("syntaxKeyword", "const"));
});

test("a palette index may be written as text", () => {
  const quoted = themeFromJson({ name: "a", colors: { accent: "214" } }, undefined, "256color");
  expect(quoted.getFgAnsi("accent")).toBe("\x1b[38;5;214m");
});
