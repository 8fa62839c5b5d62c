import { isRecord } from "../../../base/schema.ts";
import { dim, dotted, oneLine } from "../format.ts";

/** A line has no room for more, however large the arguments are. */
const MAX_ITEMS = 12;
const MAX_DEPTH = 3;

/** The arguments of any tool as one line of words: the first text by itself, and then the others by name. */
export function describeArguments(args: Record<string, unknown>): string {
  const entries = Object.entries(args).slice(0, MAX_ITEMS);
  const subject = entries.find(([, value]) => typeof value === "string");
  const others = entries.filter((entry) => entry !== subject).map(([name, value]) => named(name, value, 0));
  const rest = oneLine(dotted(...others));
  return subject ? dotted(oneLine(String(subject[1])), rest && dim(rest)) : rest;
}

function named(name: string, value: unknown, depth: number): string {
  const words = wordsFor(value, depth);
  const count = Array.isArray(value) && value.length > 1 && isRecord(value[0]) ? `${value.length} ` : "";
  return words && `${count}${name}: ${words}`;
}

/** An item of a list is known by its longest text, such as a task by its instructions. */
function wordsFor(value: unknown, depth: number): string {
  if (typeof value !== "object" || value === null) return oneLine(String(value ?? ""));
  if (depth >= MAX_DEPTH) return "…";
  const parts = Array.isArray(value)
    ? value.slice(0, MAX_ITEMS).map((item) => wordsFor(longestTextIn(item) ?? item, depth + 1))
    : Object.entries(value)
        .slice(0, MAX_ITEMS)
        .map(([name, field]) => named(name, field, depth + 1));
  return parts.filter(Boolean).join(", ");
}

function longestTextIn(item: unknown): string | undefined {
  const texts = isRecord(item) ? Object.values(item).filter((field) => typeof field === "string") : [];
  return texts.sort((a, b) => b.length - a.length)[0];
}
