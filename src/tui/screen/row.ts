import { isStyleSequence, Pen, RESET, splitSequences } from "../ansi.ts";
import { CURSOR_MARKER } from "../component.ts";
import { isNarrow, TAB, visibleWidth } from "../width.ts";
import { sliceByColumn } from "../wrap.ts";
import { unsealGraphics } from "./graphics.ts";

/** A line made ready for the terminal: it fits, moves no cursor, sets no mode and leaves no style on. */
export interface Row {
  output: string;
  /** The visible characters. */
  text: string;
  /** The column of the cursor marker, if the line had one. */
  cursor: number | undefined;
}

const CONTROLS = /[\x00-\x1f\x7f-\x9f]/g;
const COLORS = /\x1b\[[\d;]*m/g;

function replaceControl(character: string): string {
  if (character === "\t") return TAB;
  return character === "\n" ? " " : "";
}

/** The last defence against control codes: only styles, links and this process's own images get through. */
export function toRow(line: string, width: number): Row {
  // Nearly every line is narrow text in colours, which holds nothing to take out.
  const text = line.replace(COLORS, "");
  if (text.length > width || !isNarrow(text) || line.endsWith(" ")) return filter(line, width);
  return { output: text === line ? line : line + RESET, text, cursor: undefined };
}

function filter(line: string, width: number): Row {
  const pen = new Pen();
  let text = "";
  let cursor: number | undefined;
  const parts = splitSequences(line).map((part, index) => {
    if (index % 2 === 0) {
      const visible = part.replace(CONTROLS, replaceControl);
      text += visible;
      return visible;
    }
    if (part === CURSOR_MARKER) cursor = Math.min(visibleWidth(text), width - 1);
    if (!isStyleSequence(part)) return unsealGraphics(part);
    pen.apply(part);
    return part;
  });
  const styled = parts.join("") + pen.close();
  if (visibleWidth(text) > width) {
    return { output: sliceByColumn(styled, 0, width, true), text: sliceByColumn(text, 0, width, true), cursor };
  }
  // Padding that shows nothing would be copied with the text, and would wrap into empty rows in a narrower window.
  const output = styled.trimEnd();
  return { output, text: text.slice(0, text.length - (styled.length - output.length)), cursor };
}

/** Writes a row that must stay one row even if the terminal finds its emoji wider than we do. */
export function withoutWrapping(row: Row): string {
  return isNarrow(row.text) ? row.output : `\x1b[?7l${row.output}\x1b[?7h`;
}
