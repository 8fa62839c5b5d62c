// A game in an overlay: /lights. A switch flips a light and its neighbours; put them all out.
import type { ExtensionAPI } from "belay-agent/extensions";
import { type Component, matchesKey, padToWidth, type Theme, truncateToWidth } from "belay-agent/tui";

const SIZE = 5;
const CELLS = Array.from({ length: SIZE * SIZE }, (_, cell) => cell);

const distance = (one: number, other: number): number =>
  Math.abs((one % SIZE) - (other % SIZE)) + Math.abs(Math.floor(one / SIZE) - Math.floor(other / SIZE));

function createGame(level: number, theme: Theme, done: (moves: number | undefined) => void): Component {
  const lit = new Set<number>();
  const flip = (at: number): void => {
    for (const cell of CELLS) if (distance(cell, at) <= 1 && !lit.delete(cell)) lit.add(cell);
  };
  // A board that was made by flipping can be solved by flipping.
  for (let step = 0; step < level; step++) flip((step * 7) % CELLS.length);
  let cursor = 0;
  let moves = 0;

  return {
    handleInput(data) {
      for (const [key, step] of [
        ["left", -1],
        ["right", 1],
        ["up", -SIZE],
        ["down", SIZE],
      ] as const) {
        if (matchesKey(data, key)) cursor = (cursor + step + CELLS.length) % CELLS.length;
      }
      if (matchesKey(data, "escape")) done(undefined);
      if (!matchesKey(data, "space")) return;
      flip(cursor);
      moves++;
      if (lit.size === 0) done(moves);
    },
    render(width) {
      const cells = CELLS.map((cell) => {
        const light = lit.has(cell) ? theme.fg("accent", "●") : theme.fg("dim", "·");
        return cell === cursor ? `[${light}]` : ` ${light} `;
      });
      const rows = CELLS.slice(0, SIZE).map((row) => cells.slice(row * SIZE, (row + 1) * SIZE).join(""));
      return [...rows, "arrows move · space flips · esc quits"].map((row) =>
        padToWidth(truncateToWidth(row, width), width),
      );
    },
    invalidate() {},
  };
}

export default function (pi: ExtensionAPI): void {
  pi.registerCommand("lights", {
    description: "Play Lights Out",
    argumentHint: "[level, 1 to 12]",
    async handler(args, { ui, mode }) {
      if (mode !== "tui") return ui.notify("This game needs a terminal.", "warning");
      const level = Math.min(12, Math.max(1, Number.parseInt(args, 10) || 5));
      const moves = await ui.custom<number | undefined>((_tui, theme, _keys, done) => createGame(level, theme, done), {
        overlay: true,
        overlayOptions: { width: 40 },
      });
      if (moves) ui.notify(`All out. Moves: ${moves}`);
    },
  });
}
