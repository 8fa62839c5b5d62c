// Whether a file has changed since the model saw it.
import type { Message } from "../ai/messages.ts";
import type { FileInfo } from "../workspace/workspace.ts";
import { PATH, renamed } from "./aliases.ts";
import type { ToolEnvironment } from "./environment.ts";
import { locate } from "./locate.ts";
import { fingerprint } from "./seen.ts";

/** Ends the result of an edit that left changes which the model has yet to see. */
export const UNSEEN_CHANGES = "The file has other changes since you read it.";

/** What this process showed is known by its content. Of an earlier sighting, the conversation holds only the time. */
export async function isStale(env: ToolEnvironment, info: FileInfo, content: Uint8Array | undefined): Promise<boolean> {
  const known = env.seen.get(info.realPath);
  if (known !== undefined) return known !== fingerprint(info, content);
  let seenAt = 0;
  for (const [name, time] of sightingsIn(env.messages?.() ?? [])) {
    const other = await locate(env.workspace, name).catch(() => undefined);
    if (other?.info?.realPath === info.realPath) seenAt = Math.max(seenAt, time);
  }
  return seenAt > 0 && Math.floor(info.modifiedMs) > seenAt;
}

/** When each path, as it was spelt, was last attached, read, written or edited. */
function sightingsIn(messages: readonly Message[]): Map<string, number> {
  const sightings = new Map<string, number>();
  const paths = new Map<string, unknown>();
  for (const message of messages) {
    if (message.role === "assistant") {
      for (const block of message.content)
        if (block.type === "toolCall") paths.set(block.id, renamed(block.arguments, PATH).path);
    } else if (message.role === "user") {
      for (const [, name = ""] of textIn(message).matchAll(/<file name="([^"]+)"/g))
        sightings.set(name, message.timestamp);
    } else if (!message.isError && ["read", "write", "edit"].includes(message.toolName)) {
      const name = paths.get(message.toolCallId);
      const isPartial = message.toolName === "edit" && textIn(message).includes(UNSEEN_CHANGES);
      if (typeof name === "string" && !isPartial) sightings.set(name, message.timestamp);
    }
  }
  return sightings;
}

function textIn({ content }: Message): string {
  return typeof content === "string"
    ? content
    : content.map((block) => (block.type === "text" ? block.text : "")).join("");
}
