import { closest, distance } from "fastest-levenshtein";

const lettersOf = (word: string): string => [...word.toLowerCase()].sort().join("");

/** The known word that `word` is most likely a misspelling of, if any is near. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const lowered = known.map((name) => name.toLowerCase());
  // Swapped letters are the commonest slip, and count as two edits.
  const swapped = lowered.find(
    (name) => lettersOf(name) === lettersOf(word) && distance(word.toLowerCase(), name) <= 2,
  );
  const best = swapped ?? closest(word.toLowerCase(), lowered);
  const isNear = distance(word.toLowerCase(), best) <= Math.max(2, word.length / 4);
  return isNear ? known[lowered.indexOf(best)] : undefined;
}

/** A sentence to append to an error, with its leading space, or nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  const guess = nearest(word, known);
  return guess ? ` Did you mean "${guess}"?` : "";
}
