import { textOf } from "../ai/messages.ts";
import { excerpt } from "./draw/format.ts";
import { escapeHtml, folded } from "./draw/html.ts";
import { drawMessage } from "./draw/messages.ts";
import { MESSAGE_STYLE } from "./draw/style.ts";
import type { Thread, Transcript } from "./transcript.ts";

const PAGE_STYLE = `
body { max-width: 52rem; margin: auto; padding: 2rem 1rem 5rem; }
header { padding-bottom: 1rem; border-bottom: 1px solid var(--line); }
header h1 { margin: 0 0 .3rem; font-size: 1.5rem; line-height: 1.25; }
header p, nav { margin: 0; color: var(--muted); font-size: .875rem; }
nav { margin-top: 1rem; }
nav ol { margin: .2rem 0; padding: 0; list-style: none; }
nav ol ol { margin-left: .6rem; border-left: 2px dotted var(--line); }
nav a { display: block; padding: .3rem .6rem; overflow: hidden; border-radius: 6px; color: inherit; white-space: nowrap; text-overflow: ellipsis; text-decoration: none; }
nav a:hover { background: var(--panel); color: var(--text); }
section { scroll-margin-top: 1rem; }
section:target .user { outline: 1px solid var(--accent); }
.branch { margin: 1.25rem 0; padding: .4rem .8rem; border: 1px dashed var(--muted); border-radius: 8px; }
.branch > summary { color: var(--muted); font-size: .875rem; }
.branch .user { margin-top: 1rem; }
@media (min-width: 80rem) {
  nav { position: fixed; top: 1.3rem; left: max(1rem, 50vw - 44rem); width: min(17rem, 50vw - 27rem); max-height: calc(100vh - 4rem); overflow: auto; }
  @supports selector(::details-content) {
    nav summary { display: none; }
    nav ::details-content { content-visibility: visible; }
  }
}
`;

/** One page that needs nothing else. It has no script, and its policy allows none and no request. */
export function drawPage({ title, facts, thread }: Transcript): string {
  const style = MESSAGE_STYLE + PAGE_STYLE;
  const styleHash = process.getBuiltinModule("node:crypto").createHash("sha256").update(style).digest("base64");
  const policy = `default-src 'none'; img-src data:; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'`;
  const anchors = { count: 0 };
  const { body, outline } = drawThread(thread, anchors);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Belay">
<title>${escapeHtml(title)}</title>
<style>${style}</style>
</head>
<body>
<header><h1>${escapeHtml(title)}</h1><p>${escapeHtml(facts.join(" · "))}</p></header>
${anchors.count > 1 ? `<nav>${folded("outline", "Contents", outline)}</nav>` : ""}
<main>
${body || '<p class="note">This session has no messages.</p>'}
</main>
</body>
</html>
`;
}

function drawThread({ steps, pairs }: Thread, anchors: { count: number }): { body: string; outline: string } {
  const body: string[] = [];
  const outline: string[] = [];
  for (const step of steps) {
    if ("note" in step) {
      body.push(`<p class="note">${escapeHtml(step.note)}</p>`);
    } else if ("branch" in step) {
      const inner = drawThread(step.branch, anchors);
      body.push(folded("branch", `Another branch: ${escapeHtml(step.branch.title)}`, inner.body));
      if (inner.outline) outline.push(`<li>${inner.outline}</li>`);
    } else if (step.message.role === "user") {
      const id = `prompt-${++anchors.count}`;
      body.push(`<section id="${id}">${drawMessage(step.message, pairs)}</section>`);
      outline.push(`<li><a href="#${id}">${escapeHtml(excerpt(textOf(step.message.content)) || "Image")}</a></li>`);
    } else {
      body.push(drawMessage(step.message, pairs));
    }
  }
  return { body: body.filter(Boolean).join("\n"), outline: outline.length > 0 ? `<ol>${outline.join("")}</ol>` : "" };
}
