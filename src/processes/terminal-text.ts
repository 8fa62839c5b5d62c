const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/;
/** In order: a control sequence, a string such as a title or a link, any other escape, one control, plain text. */
const TOKEN =
  /(?:\x1b\[|\x9b)([0-?]*)[ -/]*([@-~]|$)|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|([\x00-\x08\x0a-\x1f\x7f-\x9f])|([^\x00-\x08\x0a-\x1f\x7f-\x9f]+)/g;
/** Colours, a return before a line's end, and the controls that neither move the cursor nor end a sequence. */
const INERT = /\x1b\[[\d;:]*m|\r(?=\n)|[\x01-\x06\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9a\x9c-\x9f]+/g;
/** The cursor moves and overwrites only within this many columns, which keeps the work linear in the output. */
const SCREEN_WIDTH = 1000;

/** What a terminal would be left showing: no colours or titles, and only the last state of a progress display. */
export function asTerminalLeavesIt(output: string): string {
  if (!CONTROL.test(output)) return output;
  // A terminal shows nothing for NUL, but names printed with -print0 must not run together.
  const plain = output.replace(INERT, "").replace(/\0/g, " ");
  if (!CONTROL.test(plain)) return plain;
  const screen = new Screen();
  for (const [, parameters, command, control, text] of plain.matchAll(TOKEN)) {
    if (text) screen.print(text);
    else if (control) screen.control(control);
    else if (command) screen.command(command, Number.parseInt(parameters ?? "", 10) || 0);
  }
  return screen.lines.join("\n");
}

class Screen {
  readonly lines = [""];
  #row = 0;
  #column = 0;

  get #line(): string {
    return this.lines[this.#row] ?? "";
  }

  print(text: string): void {
    const line = this.#line;
    if (line.length > SCREEN_WIDTH && this.#column < line.length) {
      // A terminal would have wrapped this line, and would still show its start.
      this.#moveToRow(this.lines.length);
      this.lines[this.#row] = text;
      this.#column = text.length;
      return;
    }
    const start = this.#column === line.length ? line : line.slice(0, this.#column).padEnd(this.#column);
    this.#column += text.length;
    this.lines[this.#row] = start + text + (this.#column < line.length ? line.slice(this.#column) : "");
  }

  control(character: string): void {
    if (character === "\n") this.#moveToRow(this.#row + 1);
    if (character === "\n" || character === "\r") this.#column = 0;
    if (character === "\b") this.#column = Math.max(0, this.#column - 1);
  }

  /** Clearing the whole screen is ignored: what it held would still be in the scrollback. */
  command(letter: string, argument: number): void {
    const count = Math.min(argument || 1, SCREEN_WIDTH);
    if (letter === "A" || letter === "F") this.#moveToRow(this.#row - count);
    if (letter === "B" || letter === "E") this.#moveToRow(this.#row + count);
    if (letter === "E" || letter === "F") this.#column = 0;
    if (letter === "G") this.#column = count - 1;
    if (letter === "C") this.#column = Math.max(this.#column, Math.min(this.#column + count, SCREEN_WIDTH));
    if (letter === "D") this.#column = Math.max(0, this.#column - count);
    if (letter === "J" && argument === 0) this.lines.length = this.#row + 1;
    if (letter === "K" || (letter === "J" && argument === 0)) this.#eraseInLine(argument);
  }

  #eraseInLine(part: number): void {
    const line = this.#line;
    if (part === 0) this.lines[this.#row] = line.slice(0, this.#column);
    else this.lines[this.#row] = part === 1 ? line.slice(this.#column + 1).padStart(line.length) : "";
  }

  #moveToRow(row: number): void {
    this.#row = Math.max(0, Math.min(row, this.lines.length));
    this.lines[this.#row] ??= "";
  }
}
