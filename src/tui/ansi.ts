/** One whole escape sequence: a control sequence, or a control string with its terminator. */
const SEQUENCE = /(\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]_P^X][^\x07\x1b]*(?:\x07|\x1b\\))/g;
const SGR = /^\x1b\[([\d;:]*)m$/;
const LINK = /^\x1b\]8;[^;\x00-\x1f\x7f-\x9f]*;([^\x00-\x1f\x7f-\x9f]*)(?:\x07|\x1b\\)$/;

export const RESET = "\x1b[0m";
const LINK_END = "\x1b]8;;\x07";

/** Splits text at its escape sequences: even places hold text, which may be empty, and odd places hold sequences. */
export function splitSequences(text: string): string[] {
  return text.includes("\x1b") ? text.split(SEQUENCE) : [text];
}

/** The text without its colours, links and other escape sequences. */
export function stripTerminalSequences(text: string): string {
  return text.includes("\x1b") ? text.replace(SEQUENCE, "") : text;
}

/** Whether a sequence only changes how text looks (SGR) or where it links to (OSC 8). */
export function isStyleSequence(sequence: string): boolean {
  return SGR.test(sequence) || LINK.test(sequence);
}

/** Text that the terminal links to `url`. */
export function hyperlink(text: string, url: string): string {
  return `\x1b]8;;${url.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent)}\x07${text}${LINK_END}`;
}

/** The SGR code that turns `code` off, which also names the attribute. A code that turns something off gives itself. */
function offCode(code: number): number {
  if (code === 1 || code === 2) return 22;
  if (code === 6) return 25;
  if (code === 21) return 24;
  if (code <= 9) return code + 20;
  if ((code >= 30 && code <= 38) || (code >= 90 && code <= 97)) return 39;
  if ((code >= 40 && code <= 48) || (code >= 100 && code <= 107)) return 49;
  if (code === 53) return 55;
  return code === 58 ? 59 : code;
}

/** Follows escape sequences, so that text can be cut and each piece keep its looks. */
export class Pen {
  /** The parameters in force, by the code that turns them off. */
  readonly #attributes = new Map<number, string>();
  #link = "";

  apply(sequence: string): void {
    const parameters = SGR.exec(sequence)?.[1]?.split(";");
    if (!parameters) {
      const url = LINK.exec(sequence)?.[1];
      if (url !== undefined) this.#link = url ? sequence : "";
      return;
    }
    for (let index = 0; index < parameters.length; ) {
      const first = parameters[index] || "0";
      const isColor = first === "38" || first === "48" || first === "58";
      const count = isColor ? (parameters[index + 1] === "5" ? 3 : 5) : 1;
      const code = Number.parseInt(first, 10) || 0;
      if (code === 0) this.#attributes.clear();
      else if (code === offCode(code)) this.#attributes.delete(code);
      else this.#attributes.set(offCode(code), parameters.slice(index, index + count).join(";"));
      index += count;
    }
  }

  /** The sequences that turn on everything in force. */
  open(): string {
    return (this.#attributes.size > 0 ? `\x1b[${[...this.#attributes.values()].join(";")}m` : "") + this.#link;
  }

  /** The sequences that turn off everything in force and nothing else, so a background around the text survives. */
  close(): string {
    const attributes = this.#attributes.size > 0 ? `\x1b[${[...this.#attributes.keys()].join(";")}m` : "";
    return attributes + (this.#link ? LINK_END : "");
  }
}
