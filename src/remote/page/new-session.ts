import type { Client } from "../client/client.ts";
import { Composer } from "./composer.ts";
import { element } from "./dom.ts";
import { linkTo } from "./session-list.ts";

export const backLink = (): HTMLElement => element("a", { href: "#", className: "back", ariaLabel: "Sessions" }, "‹");

/** The session is made only with its first prompt. */
export function newSessionView(client: Client, folders: HTMLDataListElement): HTMLElement {
  const folder = element("input", { placeholder: "Where belay serve was started", autocapitalize: "off" });
  folder.setAttribute("list", folders.id);
  const composer = new Composer("new", async (message) => {
    const session = await client.create({ cwd: folder.value.trim() || undefined });
    await session.send({ type: "prompt", message }).finally(() => session.close());
    location.hash = linkTo(session.state.sessionId);
  });
  return element(
    "section",
    {},
    element("header", {}, backLink(), element("h2", {}, "New session")),
    element("div", { className: "scroller" }, element("label", { className: "folder" }, "Folder", folder, folders)),
    element("footer", {}, composer.root),
  );
}
