import { ellipsized, singleSpaced } from "../../base/format.ts";

export const formatCost = (dollars: number): string => `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`;

/** The start of a text, on one line. */
export function excerpt(text: string, length = 80): string {
  return ellipsized(singleSpaced(text.trimStart().slice(0, length * 4)), length);
}
