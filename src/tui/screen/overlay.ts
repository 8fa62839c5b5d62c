import { RESET } from "../ansi.ts";
import type { Component } from "../component.ts";
import { visibleWidth } from "../width.ts";
import { padToWidth, sliceByColumn, truncateToWidth } from "../wrap.ts";

export type OverlayAnchor =
  "center" | `${"top" | "bottom"}-${"left" | "center" | "right"}` | `${"left" | "right"}-center`;

/** Columns or rows, or a share of the terminal's. */
export type SizeValue = number | `${number}%`;

export interface OverlayMargin {
  top?: number;
  right?: number;
  bottom?: number;
  left?: number;
}

export interface OverlayOptions {
  /** 80 columns by default, and never more than there are. */
  width?: SizeValue;
  minWidth?: number;
  maxHeight?: SizeValue;
  /** `center` by default. */
  anchor?: OverlayAnchor;
  offsetX?: number;
  offsetY?: number;
  /** Takes the anchor's place. A share is of the free room, so `50%` centres. */
  row?: SizeValue;
  col?: SizeValue;
  /** Room kept free at the terminal's edges. */
  margin?: OverlayMargin | number;
  /** Asked before each frame. */
  visible?: (columns: number, rows: number) => boolean;
  /** Leaves the focus where it is. */
  nonCapturing?: boolean;
}

export interface OverlayBounds {
  row: number;
  col: number;
  width: number;
  height: number;
}

export interface OverlayHandle {
  /** Removes the overlay for good. */
  hide(): void;
  setHidden(hidden: boolean): void;
  isHidden(): boolean;
  /** Gives the overlay the keys and brings it to the front. */
  focus(): void;
  /** Passes the keys to `target`, or else to whatever would have them without this overlay. */
  unfocus(options?: { target: Component | null }): void;
  isFocused(): boolean;
  /** Where it was last drawn, while it is visible. */
  getBounds(): OverlayBounds | undefined;
}

export interface Overlay {
  component: Component;
  options: OverlayOptions;
  hidden: boolean;
  /** Whether it takes the keys when no overlay in front of it does. */
  capturing: boolean;
  bounds?: OverlayBounds;
}

const DEFAULT_WIDTH = 80;

function resolve(value: SizeValue, whole: number): number {
  return Math.floor(typeof value === "number" ? value : (Number.parseFloat(value) * whole) / 100);
}

function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

/** Where an overlay starts along one axis, which has `free` cells to spare after a margin of `start`. */
function place(position: SizeValue, offset: number, start: number, free: number): number {
  const wanted = typeof position === "number" ? position : start + resolve(position, free);
  return clamp(Math.floor(wanted + offset), start, start + free);
}

function anchorShare(anchor: OverlayAnchor, near: string, far: string): SizeValue {
  if (anchor.includes(near)) return "0%";
  return anchor.includes(far) ? "100%" : "50%";
}

/**
 * Draws an overlay over `lines`, which grow if it needs more of them. It is sized by the terminal, and placed
 * within the first `area` rows.
 */
export function drawOverlay(lines: string[], overlay: Overlay, columns: number, rows: number, area: number): void {
  const { margin = 0, anchor = "center", ...options } = overlay.options;
  const sides = typeof margin === "number" ? { top: margin, right: margin, bottom: margin, left: margin } : margin;
  const { top = 0, right = 0, bottom = 0, left = 0 } = sides;
  const wanted = Math.max(resolve(options.width ?? DEFAULT_WIDTH, columns), options.minWidth ?? 0);
  const width = clamp(wanted, 1, columns - left - right);
  const maxHeight = clamp(resolve(options.maxHeight ?? rows, rows), 1, rows - top - bottom);
  const content = overlay.component.render(width).slice(0, maxHeight);

  const vertical = options.row ?? anchorShare(anchor, "top", "bottom");
  const horizontal = options.col ?? anchorShare(anchor, "left", "right");
  const row = place(vertical, options.offsetY ?? 0, top, area - top - bottom - content.length);
  const col = place(horizontal, options.offsetX ?? 0, left, columns - left - right - width);
  overlay.bounds = { row, col, width, height: content.length };

  while (lines.length < row + content.length) lines.push("");
  for (const [index, line] of content.entries()) {
    const under = lines[row + index] ?? "";
    const before = padToWidth(sliceByColumn(under, 0, col, true), col);
    const after = sliceByColumn(under, col + width, columns - col - width, true);
    // Half of a wide character that the overlay covers becomes a space.
    const gap = Math.min(visibleWidth(under), columns) - col - width > visibleWidth(after) ? " " : "";
    lines[row + index] = before + truncateToWidth(line, width, "", true) + RESET + gap + after;
  }
}
