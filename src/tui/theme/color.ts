import type { ColorMode } from "../terminal/capabilities.ts";

export type Appearance = "dark" | "light";

/** Red, green and blue, each from 0 to 255. */
export type Rgb = readonly [number, number, number];

/** `#rgb`, `#rrggbb`, `oklch(…)`, `okhsl(…)`, an index into the 256 colours, or `""` for the terminal's own. */
export type ColorValue = string | number;

/** The levels of the 6 × 6 × 6 cube that starts at index 16. A ramp of 24 greys follows it. */
const CUBE_LEVELS = [0, 95, 135, 175, 215, 255];
const FIRST_GREY = 232;

export function appearanceOf([red, green, blue]: Rgb): Appearance {
  return 0.299 * red + 0.587 * green + 0.114 * blue > 128 ? "light" : "dark";
}

/** Linear sRGB, which lies outside 0 to 1 for a colour that a screen cannot show. The matrices define Oklab. */
function linearFromOklch(lightness: number, chroma: number, hue: number): Rgb {
  const a = chroma * Math.cos((hue * Math.PI) / 180);
  const b = chroma * Math.sin((hue * Math.PI) / 180);
  const long = (lightness + 0.3963377774 * a + 0.2158037573 * b) ** 3;
  const medium = (lightness - 0.1055613458 * a - 0.0638541728 * b) ** 3;
  const short = (lightness - 0.0894841775 * a - 1.291485548 * b) ** 3;
  return [
    4.0767416621 * long - 3.3077115913 * medium + 0.2309699292 * short,
    -1.2684380046 * long + 2.6097574011 * medium - 0.3413193965 * short,
    -0.0041960863 * long - 0.7034186147 * medium + 1.707614701 * short,
  ];
}

/** The most chroma that sRGB has at a lightness and hue. */
function maxChroma(lightness: number, hue: number): number {
  let chroma = 0;
  for (let step = 0.2; step > 0.0001; step /= 2) {
    if (linearFromOklch(lightness, chroma + step, hue).every((value) => value >= 0 && value <= 1)) chroma += step;
  }
  return chroma;
}

function rgbFromOklch(lightness: number, chroma: number, hue: number): Rgb {
  const [red, green, blue] = linearFromOklch(lightness, Math.min(chroma, maxChroma(lightness, hue)), hue);
  const encode = (value: number): number =>
    Math.round(255 * Math.min(1, value <= 0.0031308 ? 12.92 * Math.max(0, value) : 1.055 * value ** (1 / 2.4) - 0.055));
  return [encode(red), encode(green), encode(blue)];
}

/** The colour that text names, or undefined if it names none. */
export function parseColor(text: string): Rgb | undefined {
  const hex = /^#([\da-f]{3}|[\da-f]{6})$/i.exec(text)?.[1];
  if (hex) {
    const value = Number.parseInt(hex.length === 3 ? hex.replace(/./g, "$&$&") : hex, 16);
    return [value >> 16, (value >> 8) & 255, value & 255];
  }
  const [, space, ...parts] = /^ok(lch|hsl)\(\s*(\S+)\s+(\S+)\s+([^\s)]+)\s*\)$/.exec(text.toLowerCase()) ?? [];
  const numbers = parts.map((part) => Number.parseFloat(part) / (part.endsWith("%") ? 100 : 1));
  if (!space || numbers.some(Number.isNaN)) return undefined;
  const [first = 0, second = 0, third = 0] = numbers;
  if (space === "lch") return rgbFromOklch(first, second, third);
  // Okhsl's lightness is Oklab's with a toe near black. Saturation is read as a share of the most chroma there is.
  const lightness = (third * (third + 0.206)) / ((1.206 / 1.03) * (third + 0.03));
  return rgbFromOklch(lightness, second * maxChroma(lightness, first), first);
}

/** The closest of the 240 colours that are the same in every terminal. */
function nearestIndex(color: Rgb): number {
  const steps = color.map((value) => (value < 48 ? 0 : Math.max(1, Math.round((value - 55) / 40))));
  const greyStep = Math.max(0, Math.min(23, Math.round(((color[0] + color[1] + color[2]) / 3 - 8) / 10)));
  const distance = (level: (channel: number) => number): number =>
    color.reduce((sum, value, channel) => sum + (value - level(channel)) ** 2, 0);
  const toCube = distance((channel) => CUBE_LEVELS[steps[channel] ?? 0] ?? 0);
  const toGrey = distance(() => 8 + 10 * greyStep);
  return toGrey < toCube ? FIRST_GREY + greyStep : 16 + steps.reduce((index, step) => index * 6 + step, 0);
}

/** The sequence that sets a colour, as well as the mode allows. */
export function colorSequence(value: ColorValue, layer: "fg" | "bg", mode: ColorMode): string {
  if (mode === "none") return "";
  const digit = layer === "fg" ? 3 : 4;
  if (typeof value === "number") return `\x1b[${digit}8;5;${value}m`;
  const rgb = parseColor(value);
  if (!rgb) return `\x1b[${digit}9m`;
  return mode === "truecolor" ? `\x1b[${digit}8;2;${rgb.join(";")}m` : `\x1b[${digit}8;5;${nearestIndex(rgb)}m`;
}
