import { getKeybindings } from "../input/keybindings.ts";
import type { TextBuffer } from "./buffer.ts";

type Edit = (buffer: TextBuffer) => void;

const EDITS = {
  "tui.editor.cursorLeft": (buffer) => buffer.move("character", -1),
  "tui.editor.cursorRight": (buffer) => buffer.move("character", 1),
  "tui.editor.cursorWordLeft": (buffer) => buffer.move("word", -1),
  "tui.editor.cursorWordRight": (buffer) => buffer.move("word", 1),
  "tui.editor.cursorLineStart": (buffer) => buffer.move("line", -1),
  "tui.editor.cursorLineEnd": (buffer) => buffer.move("line", 1),
  "tui.editor.deleteCharBackward": (buffer) => buffer.erase(-1),
  "tui.editor.deleteCharForward": (buffer) => buffer.erase(1),
  "tui.editor.deleteWordBackward": (buffer) => buffer.kill("word", -1),
  "tui.editor.deleteWordForward": (buffer) => buffer.kill("word", 1),
  "tui.editor.deleteToLineStart": (buffer) => buffer.kill("line", -1),
  "tui.editor.deleteToLineEnd": (buffer) => buffer.kill("line", 1),
  "tui.editor.yank": (buffer) => buffer.yank(),
  "tui.editor.yankPop": (buffer) => buffer.yankPop(),
  "tui.editor.undo": (buffer) => buffer.undo(),
} satisfies Record<string, Edit>;

/** Obeys the keys that every text field shares, and tells whether `data` was one. */
export function applyEditingKey(buffer: TextBuffer, data: string): boolean {
  const action = getKeybindings().find(data, EDITS);
  if (action) EDITS[action](buffer);
  return action !== undefined;
}
