import type { World } from "./world.ts";

export const MB = 2 ** 20;

/** Measurements by "what, unit", such as "peak memory, MB". Less is better. */
export type Figures = Record<string, number>;

/** One piece of work. `measure` throws if the command did not do it right. */
export interface Case {
  work: string;
  measure(world: World): Promise<Figures>;
}

export interface Row {
  work: string;
  /** A key of `Figures`. */
  figure: string;
  /** Belay's figure, or two for the small and the large job. */
  ours: number | [from: number, to: number];
  theirs?: number;
  /** Why the figure fails the benchmark. */
  fault?: string;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Pairs the figures of a small job with those of a large one, and faults each that is over its `ceiling`. */
export function growthRows(
  work: string,
  [small, large]: [Figures, Figures],
  ceiling: (figure: string, from: number) => number,
): Row[] {
  return Object.entries(small).map(([figure, from]) => {
    const to = large[figure] ?? Number.NaN;
    const most = ceiling(figure, from);
    return { work, figure, ours: [from, to], fault: to <= most ? undefined : `grew past ${most.toFixed(1)}` };
  });
}
