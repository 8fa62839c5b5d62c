// Two modes for the prompt. Escape stops typing; then h j k l 0 $ x move and erase, and i goes back.
import type { ExtensionAPI } from "belay-agent/extensions";
import { CustomEditor, decodePrintableKey, matchesKey, truncateToWidth } from "belay-agent/tui";

/** What the editor is sent for each key. */
const MOVES: Record<string, string> = {
  h: "\x1b[D",
  j: "\x1b[B",
  k: "\x1b[A",
  l: "\x1b[C",
  0: "\x1b[H",
  $: "\x1b[F",
  x: "\x1b[3~",
};

class ModalEditor extends CustomEditor {
  #isTyping = true;

  override handleInput(data: string): void {
    const character = /^[^\p{Cc}]$/u.test(data) ? data : decodePrintableKey(data);
    if (this.#isTyping && matchesKey(data, "escape")) this.#isTyping = false;
    // Enter, Ctrl+C and a second Escape keep their meaning.
    else if (this.#isTyping || !character) super.handleInput(data);
    else if (character === "i") this.#isTyping = true;
    else if (MOVES[character]) super.handleInput(MOVES[character]);
  }

  override render(width: number): string[] {
    return [...super.render(width), truncateToWidth(this.#isTyping ? " typing" : " moving", width)];
  }
}

export default function (pi: ExtensionAPI): void {
  pi.on("session_start", (_, ctx) => {
    ctx.ui.setEditorComponent((tui, theme, keybindings) => new ModalEditor(tui, theme, keybindings));
  });
}
