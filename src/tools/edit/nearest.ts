import { afterLines, truncateLine } from "../../base/truncate.ts";
import { maskInPlace } from "../masking.ts";

const MAX_SHOWN_LINES = 20;
/** How many of the wanted lines are looked for, and in how much of the file. */
const MAX_PROBES = 8;
const MAX_SEARCHED_CHARACTERS = 2 * 1024 ** 2;
const COMPARED_CHARACTERS = 200;
/** Enough to tell all pairs of ASCII apart, and nearly all others. */
const PAIR_CODES = 2 ** 16;
/** Below this share of letter pairs in common, a line is not worth showing. */
const MIN_SIMILARITY = 0.35;

/** Sentences to append to a miss: the lines most like `wanted`, with their numbers, or advice to read the file. */
export function nearestText(text: string, wanted: string, mask: (text: string) => string): string {
  const lines = text.slice(0, MAX_SEARCHED_CHARACTERS).split("\n");
  const wantedLines = wanted
    .replace(/^\s*\n/, "")
    .trimEnd()
    .split("\n");
  const probes = wantedLines
    .map((line, offset) => ({ offset, pairs: new Set(letterPairs(line)) }))
    .filter(({ pairs }) => pairs.size > 0)
    .slice(0, MAX_PROBES);
  /** For each pair, a bit for every probe that has it. */
  const holders = new Uint8Array(PAIR_CODES);
  probes.forEach(({ pairs }, at) => {
    for (const pair of pairs) holders[pair] = (holders[pair] ?? 0) | (1 << at);
  });

  const scores = new Float64Array(lines.length);
  const lastLineWith = new Int32Array(PAIR_CODES).fill(-1);
  const shared = new Uint8Array(probes.length);
  lines.forEach((line, index) => {
    let distinct = 0;
    shared.fill(0);
    for (const pair of letterPairs(line)) {
      if (lastLineWith[pair] === index) continue;
      lastLineWith[pair] = index;
      distinct++;
      for (let bits = holders[pair] ?? 0, at = 0; bits > 0; bits >>= 1, at++)
        shared[at] = (shared[at] ?? 0) + (bits & 1);
    }
    probes.forEach(({ offset, pairs }, at) => {
      const first = index - offset;
      if (first >= 0) scores[first] = (scores[first] ?? 0) + (2 * (shared[at] ?? 0)) / (distinct + pairs.size);
    });
  });
  const best = scores.reduce((winner, score, index) => (score > (scores[winner] ?? 0) ? index : winner), 0);
  if ((scores[best] ?? 0) <= MIN_SIMILARITY * probes.length) return " Read the file again.";

  // In a long block, start just before the first line that differs.
  const differs = wantedLines.findIndex((line, offset) => line.trim() !== lines[best + offset]?.trim());
  const first = best + (differs >= MAX_SHOWN_LINES ? differs - 2 : 0);
  const end = Math.min(best + wantedLines.length, first + MAX_SHOWN_LINES);
  const start = afterLines(text, first);
  const span = { start, end: start + lines.slice(first, end).join("\n").length };
  const shown = maskInPlace(mask, text, span).toWellFormed().split(/\r?\n/);
  return ` The nearest text, from line ${first + 1}:\n${shown.map((line) => truncateLine(line).text).join("\n")}`;
}

function letterPairs(line: string): number[] {
  const text = line.trim().slice(0, COMPARED_CHARACTERS);
  const pairs: number[] = [];
  for (let at = 0; at < text.length; at++)
    pairs.push((text.charCodeAt(at) * 251 + (text.charCodeAt(at + 1) || 0)) % PAIR_CODES);
  return pairs;
}
