// biome-ignore format: a table
const NAMED_KEYS = {
  escape: "escape", esc: "esc", enter: "enter", return: "return", tab: "tab", space: "space", backspace: "backspace",
  delete: "delete", insert: "insert", clear: "clear", home: "home", end: "end", pageUp: "pageUp",
  pageDown: "pageDown", up: "up", down: "down", left: "left", right: "right", f1: "f1", f2: "f2", f3: "f3", f4: "f4",
  f5: "f5", f6: "f6", f7: "f7", f8: "f8", f9: "f9", f10: "f10", f11: "f11", f12: "f12", backtick: "`", hyphen: "-",
  equals: "=", leftbracket: "[", rightbracket: "]", backslash: "\\", semicolon: ";", quote: "'", comma: ",",
  period: ".", slash: "/", exclamation: "!", at: "@", hash: "#", dollar: "$", percent: "%", caret: "^",
  ampersand: "&", asterisk: "*", leftparen: "(", rightparen: ")", underscore: "_", plus: "+", pipe: "|", tilde: "~",
  leftbrace: "{", rightbrace: "}", colon: ":", lessthan: "<", greaterthan: ">", question: "?",
} as const;

/** In the order that a normal key id lists them. */
export const MODIFIERS = ["shift", "ctrl", "alt", "super"] as const;
type Modifier = (typeof MODIFIERS)[number];

type CharacterOf<Text> = Text extends `${infer First}${infer Rest}` ? First | CharacterOf<Rest> : never;
type BaseKey = CharacterOf<"abcdefghijklmnopqrstuvwxyz0123456789"> | (typeof NAMED_KEYS)[keyof typeof NAMED_KEYS];
type Prefix<Unused extends Modifier = Modifier> = "" | { [M in Unused]: `${M}+${Prefix<Exclude<Unused, M>>}` }[Unused];

/** A key with any modifiers in any order, such as `"escape"` or `"ctrl+shift+p"`. */
export type KeyId = `${Prefix}${BaseKey}`;

function held<Modifiers extends string>(modifiers: Modifiers): <K extends BaseKey>(key: K) => `${Modifiers}+${K}` {
  return (key) => `${modifiers}+${key}`;
}

/** Builds key ids: `Key.escape`, `Key.ctrl("c")`. */
export const Key = {
  ...NAMED_KEYS,
  ctrl: held("ctrl"),
  shift: held("shift"),
  alt: held("alt"),
  super: held("super"),
  ctrlShift: held("ctrl+shift"),
  shiftCtrl: held("shift+ctrl"),
  ctrlAlt: held("ctrl+alt"),
  altCtrl: held("alt+ctrl"),
  shiftAlt: held("shift+alt"),
  altShift: held("alt+shift"),
  ctrlSuper: held("ctrl+super"),
  superCtrl: held("super+ctrl"),
  shiftSuper: held("shift+super"),
  superShift: held("super+shift"),
  altSuper: held("alt+super"),
  superAlt: held("super+alt"),
  ctrlShiftAlt: held("ctrl+shift+alt"),
  ctrlShiftSuper: held("ctrl+shift+super"),
} as const;

const SYNONYMS = new Map([
  ["esc", "escape"],
  ["return", "enter"],
  ["pageup", "pageUp"],
  ["pagedown", "pageDown"],
]);

export function keyNames(): string[] {
  return Object.values(NAMED_KEYS);
}

/** The one spelling of a key id written in any letter case and modifier order, or nothing if it names no key. */
export function normalKeyId(id: string): KeyId | undefined {
  const parts = id
    .toLowerCase()
    .replaceAll(" ", "")
    .split(/\+(?!$)/);
  const written = parts.pop() ?? "";
  const key = SYNONYMS.get(written) ?? written;
  const modifiers = MODIFIERS.filter((modifier) => parts.includes(modifier));
  const isKey = /^[!-~]$/.test(key) || keyNames().includes(key);
  return isKey && modifiers.length === parts.length ? ([...modifiers, key].join("+") as KeyId) : undefined;
}
