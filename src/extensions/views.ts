import type { View } from "../protocol/ui.ts";

const MARKS = { pending: "[ ]", active: "[>]", done: "[x]", failed: "[!]" };

/** A view as plain text, for clients that know only pi's widgets. */
export function linesOf(view: View): string[] {
  switch (view.type) {
    case "markdown":
      return view.text.split("\n");
    case "checklist":
      return [...(view.title ? [view.title] : []), ...view.items.map(({ status, text }) => `${MARKS[status]} ${text}`)];
    case "table":
      return [view.columns, ...view.rows].map((cells) => cells.join(" | "));
    case "progress":
      return [`${view.label} ${view.done}${view.total === undefined ? "" : `/${view.total}`}`];
    default:
      throw new TypeError("A widget is lines, a component factory, or a markdown, checklist, table or progress view.");
  }
}
