import { plainText } from "../../../base/plain-text.ts";
import type { Dialog } from "../../../protocol/ui.ts";
import type { Component, Focusable } from "../../../tui/component.ts";
import { Editor } from "../../../tui/editor/editor.ts";
import { Input } from "../../../tui/editor/input.ts";
import { getKeybindings } from "../../../tui/input/keybindings.ts";
import { getEditorTheme } from "../../../tui/theme/component-themes.ts";
import { theme } from "../../../tui/theme/current.ts";
import { visibleWidth } from "../../../tui/width.ts";
import type { Display } from "../display.ts";
import { accent, dim, formatDuration, hint, oneLine } from "../format.ts";
import { hanging, rule } from "../lines.ts";
import type { Wording } from "./choice.ts";
import { drawHints, present } from "./panel.ts";

/** What the rest of a dialog needs of the screen, besides its options. */
const CHROME_ROWS = 8;

type TextDialog = { method: "input" | "editor"; prefill?: string; placeholder?: string; secret?: boolean };

/** Asks for a line of text. */
export function askText(display: Display, title: string, prefill = "", about = ""): Promise<string | undefined> {
  const wording = wordingOf(display, { method: "confirm", title, message: about }, 0);
  return present(display, ({ close }) => textPanel(display, { method: "input", prefill }, wording, close));
}

/** Dropping an escape sequence from a command would hide the part of the command that lies within it. */
function spellOutControls(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\p{Cf}]/gu, (code) => `\\u{${code.codePointAt(0)?.toString(16)}}`);
}

/** Nobody may be asked about words that they cannot see, so what does not fit is printed above instead. */
export function wordingOf(display: Display, dialog: Dialog, optionCount: number): Wording {
  const { columns, rows } = display.tui.terminal;
  const harmless = "toolCallId" in dialog ? spellOutControls : plainText;
  const [asked = "", ...details] = harmless(dialog.title).split("\n");
  const fitsRule = visibleWidth(asked) <= columns - 8;
  const message = harmless(("message" in dialog && dialog.message) || "");
  const text = [!fitsRule && theme.bold(asked), details.join("\n"), message].filter(Boolean).join("\n");
  const draw = (width: number): string[] => (text ? [...hanging(" ", text, width), ""] : []);
  const fitsScreen = draw(columns).length + optionCount + CHROME_ROWS <= rows || !text;
  if (!fitsScreen) display.tui.print(["", ...draw(columns)]);
  display.tui.mode?.scrollToEnd();
  const deadline = Date.now() + (dialog.timeout ?? 0);
  return {
    title: fitsRule ? asked : "Question",
    intro: fitsScreen ? draw : () => [dim(" It is printed in full above."), ""],
    aside: () => (dialog.timeout ? `closes in ${formatDuration(Math.max(0, deadline - Date.now() + 999))}` : ""),
  };
}

export function textPanel(
  display: Display,
  dialog: TextDialog,
  wording: Wording,
  close: (value?: string) => void,
  editExternally?: (text: string) => Promise<string>,
): Component & Focusable {
  const { prefill = "", placeholder = "", secret: masked } = dialog;
  const line = { prompt: accent(" › "), placeholder: oneLine(placeholder), placeholderStyle: dim, masked };
  const field = dialog.method === "input" ? new Input(line) : new Editor(display.tui, getEditorTheme());
  const isLong = field instanceof Editor;
  if (isLong) field.setText(prefill);
  else field.setValue(prefill);
  field.onSubmit = (text: string) => close(text);
  const hints = [hint("tui.input.submit", "done"), isLong && hint("tui.input.newLine", "new line")];
  return {
    focused: false,
    invalidate: () => field.invalidate(),
    handleInput(data) {
      const keys = getKeybindings();
      if (keys.matches(data, "tui.select.cancel")) close();
      else if (isLong && editExternally && keys.matches(data, "app.editor.external")) {
        display.attempt(async () => field.setText(await editExternally(field.getExpandedText())));
      } else field.handleInput(data);
    },
    render(width) {
      field.focused = this.focused;
      return [
        rule(width, theme.bold(wording.title), wording.aside()),
        ...wording.intro(width),
        ...(isLong ? field.render(width).slice(1, -1) : field.render(width)),
        ...drawHints([...hints, hint("tui.select.cancel", "cancel")], width),
        rule(width),
      ];
    },
  };
}
