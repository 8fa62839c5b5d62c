import { type Component, CURSOR_MARKER, type Focusable } from "../component.ts";
import { getKeybindings } from "../input/keybindings.ts";
import { isKeyRelease, typedText } from "../input/keys.ts";
import { pastedText } from "../input/paste.ts";
import { graphemes, graphemeWidth, visibleWidth } from "../width.ts";
import { truncateToWidth } from "../wrap.ts";
import { TextBuffer } from "./buffer.ts";
import { applyEditingKey } from "./editing-keys.ts";
import { displayText } from "./layout.ts";

export interface InputOptions {
  prompt?: string;
  placeholder?: string;
  placeholderStyle?: (text: string) => string;
  /** Draws a dot for each character, for secrets. */
  masked?: boolean;
}

/** Generous for the code units behind one column, so that only text near the cursor is measured. */
const UNITS_PER_COLUMN = 8;

/** The longest end of `text` that fits in `width` columns. */
function tail(text: string, width: number): string {
  const cells = graphemes(text);
  let used = 0;
  const cut = cells.findLastIndex((grapheme) => {
    used += graphemeWidth(grapheme);
    return used > width;
  });
  return cells.slice(cut + 1).join("");
}

/** A field of one line that scrolls sideways. */
export class Input implements Component, Focusable {
  focused = false;
  onSubmit?: (value: string) => void;
  onEscape?: () => void;

  readonly #buffer = new TextBuffer();
  readonly #options: InputOptions;

  constructor(options: InputOptions = {}) {
    this.#options = options;
  }

  getValue(): string {
    return this.#buffer.text;
  }

  /** Leaves the cursor after the value. */
  setValue(value: string): void {
    this.#buffer.setText(value);
  }

  handleInput(data: string): void {
    if (isKeyRelease(data)) return;
    const keys = getKeybindings();
    const pasted = pastedText(data);
    const typed = typedText(data);
    // A copied line often brings its line feed along, which must not become part of a key or a name.
    if (pasted !== undefined) this.#buffer.insert(pasted.split("\n").filter(Boolean).join(" "));
    else if (keys.matches(data, "tui.select.cancel")) this.onEscape?.();
    else if (keys.matches(data, "tui.input.submit")) this.onSubmit?.(this.getValue());
    else if (!applyEditingKey(this.#buffer, data) && typed) this.#buffer.type(typed);
  }

  invalidate(): void {}

  render(width: number): string[] {
    const { prompt = "› ", placeholder = "", placeholderStyle = (text) => text, masked } = this.#options;
    const { text, cursor } = this.#buffer;
    const shownPrompt = truncateToWidth(prompt, Math.max(0, width - 2), "");
    const room = width - visibleWidth(shownPrompt);
    const reach = room * UNITS_PER_COLUMN;
    const show = (part: string): string => (masked ? "•".repeat(graphemes(part).length) : displayText(part));

    const rest = text ? show(text.slice(cursor, cursor + reach)) : placeholderStyle(placeholder);
    const keptForRest = Math.max(1, Math.min(visibleWidth(rest), Math.floor(room / 2)));
    const before = tail(show(text.slice(Math.max(0, cursor - reach), cursor)), room - keptForRest);
    const after = truncateToWidth(rest, room - visibleWidth(before), "");
    return [shownPrompt + before + (this.focused ? CURSOR_MARKER : "") + after];
  }
}
