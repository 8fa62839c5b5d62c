// The exact part of a summary, which follows what the model wrote.
import type { FileOperations, SummaryDetails } from "./carried.ts";
import { estimateTextTokens } from "./estimate.ts";
import { clip } from "./transcript.ts";

/** Lists are stored with every compaction, so they must not grow with the session. */
const MAX_STORED_FILES = 500;
const MAX_REQUEST_TOKENS = 8000;
const MAX_FILE_TOKENS = 2000;
const REQUEST_FRAME_TOKENS = 8;

export interface Appendix {
  text: string;
  details: SummaryDetails;
}

export function appendixOf(fileOps: FileOperations, allRequests: readonly string[], contextWindow: number): Appendix {
  const modified = new Set([...fileOps.edited, ...fileOps.written]);
  const modifiedFiles = [...modified].slice(-MAX_STORED_FILES);
  const readFiles = [...fileOps.read].filter((file) => !modified.has(file)).slice(-MAX_STORED_FILES);
  const requests = chooseRequests(allRequests, Math.min(MAX_REQUEST_TOKENS, contextWindow / 10));
  const fileTokens = Math.min(MAX_FILE_TOKENS, contextWindow / 60);
  const text = [
    section(
      "The user's requests, word for word, oldest first",
      requests.map((request) => `<request>\n${request}\n</request>`),
    ),
    section("Files changed", listFiles(modifiedFiles, fileTokens)),
    section("Files read", listFiles(readFiles, fileTokens)),
  ].join("");
  return { text, details: { readFiles, modifiedFiles, ...(requests.length > 0 && { requests }) } };
}

/** The first request, which usually states the task, and as many of the newest as fit. A repeat counts once. */
function chooseRequests(all: readonly string[], budget: number): string[] {
  const [first, ...later] = all;
  if (first === undefined) return [];
  const others = [...new Set(later.toReversed())].filter((request) => request !== first);
  const costOf = (request: string): number => estimateTextTokens(request) + REQUEST_FRAME_TOKENS;
  const fitsWhole = others.reduce((sum, request) => sum + costOf(request), costOf(first)) <= budget;
  if (fitsWhole) return [first, ...others.reverse()];

  const opening = clip(first, others.length > 0 ? budget / 2 : budget - REQUEST_FRAME_TOKENS);
  const chosen: string[] = [];
  let left = budget - costOf(opening);
  for (const request of others) {
    // One long paste must not push out the short instructions before it.
    const kept = clip(request, budget / 4);
    if (costOf(kept) > left) continue;
    left -= costOf(kept);
    chosen.push(kept);
  }
  return [opening, ...chosen.reverse()];
}

/** The most recently used that fit. */
function listFiles(files: readonly string[], budget: number): string[] {
  let left = budget;
  const firstOmitted = files.findLastIndex((file) => {
    left -= estimateTextTokens(file) + 2;
    return left < 0;
  });
  const lines = files.slice(firstOmitted + 1).map((file) => `- ${file}`);
  return firstOmitted < 0 ? lines : [...lines, `- and ${firstOmitted + 1} more`];
}

function section(title: string, lines: readonly string[]): string {
  return lines.length > 0 ? `\n\n## ${title}\n${lines.join("\n")}` : "";
}
