import hljs from "highlight.js/lib/common";
import { plainText } from "../../base/plain-text.ts";
import { escapeHtml } from "./html.ts";

/** Some grammars take quadratic time on long lines, so more than this stays plain. */
const MAX_HIGHLIGHTED_LENGTH = 60_000;
const MAX_HIGHLIGHTED_LINE = 1000;

/** `language` is a name or a file extension. */
export function drawCode(code: string, language = ""): string {
  const text = plainText(code).trimEnd();
  const isModest =
    text.length <= MAX_HIGHLIGHTED_LENGTH && text.split("\n").every((line) => line.length <= MAX_HIGHLIGHTED_LINE);
  const isKnown = hljs.getLanguage(language) !== undefined;
  const html = isModest && isKnown ? hljs.highlight(text, { language, ignoreIllegals: true }).value : escapeHtml(text);
  return `<pre class="code"><code>${html}</code></pre>`;
}

/** A unified patch, or a numbered diff whose lines start with their sign. */
export function drawDiff(diff: string): string {
  const classes: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
  const lines = diff
    .trimEnd()
    .split("\n")
    .map((line) => `<span class="${classes[line.charAt(0)] ?? "same"}">${escapeHtml(line)}\n</span>`);
  return `<pre class="diff"><code>${lines.join("")}</code></pre>`;
}
