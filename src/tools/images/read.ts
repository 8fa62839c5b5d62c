import { type AgentToolResult, textResult } from "../../agent/tool.ts";
import { UserError } from "../../base/errors.ts";
import { formatSize } from "../../base/truncate.ts";
import { readWhole } from "../../workspace/workspace.ts";
import type { ToolEnvironment } from "../environment.ts";
import { resizeImage } from "./resize.ts";

const MAX_IMAGE_BYTES = 50 * 1024 ** 2;
const OWN_SIZE = { maxWidth: Infinity, maxHeight: Infinity, maxBytes: Infinity };

export async function readImage(
  env: ToolEnvironment,
  file: string,
  mimeType: string,
  signal: AbortSignal | undefined,
): Promise<AgentToolResult> {
  if (!env.canSeeImages()) return textResult(`This is an image (${mimeType}), which the current model cannot see.`, {});
  const bytes = await readWhole(env.workspace, file, MAX_IMAGE_BYTES);
  if (!bytes) throw new UserError(`${file} is an image over ${formatSize(MAX_IMAGE_BYTES)}. Make a smaller copy.`);
  // Decoded even when it is small enough: a provider that rejects a damaged image rejects every later request too.
  const image = await resizeImage(bytes, mimeType, { ...(env.resizesImages() ? {} : OWN_SIZE), signal });
  if (!image) throw new UserError(`${file} is an image that is damaged or too large to decode.`);
  const shown = image.wasResized ? `, shown at ${image.width}x${image.height}` : "";
  return {
    content: [
      { type: "text", text: `Image (${mimeType}), ${image.originalWidth}x${image.originalHeight}${shown}.` },
      { type: "image", data: image.data, mimeType: image.mimeType },
    ],
    details: {},
  };
}
