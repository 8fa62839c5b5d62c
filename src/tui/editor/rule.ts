import { visibleWidth } from "../width.ts";
import { truncateToWidth } from "../wrap.ts";

const LEAD = "──";

/** A horizontal line with a text set into either end. The one on the right gives way first. */
export function renderRule(width: number, style: (text: string) => string, left: string, right: string): string {
  const room = width - LEAD.length - 2;
  const head = left && room > 0 ? `${style(LEAD)} ${truncateToWidth(left, room, "…")} ` : "";
  const rest = width - visibleWidth(head);
  const ending = ` ${right} ${LEAD}`;
  const tail = right && visibleWidth(ending) < rest ? ending : "";
  return head + style("─".repeat(Math.max(0, rest - visibleWidth(tail))) + tail);
}
