const SWITCH = /\x1b\[\?(?:1049|1047|47)([hl])/;
const UNFINISHED = /\x1b(?:\[(?:\?\d{0,4})?)?$/;

/** Follows a program's output between a terminal's main screen and the one on which editors and pagers draw. */
export class Screens {
  isOnMain = true;
  #held = "";

  /** What the next piece of output puts on the main screen. */
  mainPartOf(piece: string): string {
    const text = this.#held + piece;
    this.#held = UNFINISHED.exec(text)?.[0] ?? "";
    let main = "";
    const parts = text.slice(0, text.length - this.#held.length).split(SWITCH);
    for (const [index, part] of parts.entries()) {
      if (index % 2 === 1) this.isOnMain = part === "l";
      else if (this.isOnMain) main += part;
    }
    return main;
  }
}
