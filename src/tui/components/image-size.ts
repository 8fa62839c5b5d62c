export interface ImageDimensions {
  widthPx: number;
  heightPx: number;
}

/** JPEG keeps its size in a start-of-frame segment, C0 to CF, of which these three are something else. */
const NOT_FRAMES = [0xc4, 0xc8, 0xcc];

function jpegSize(bytes: Buffer): [number, number] {
  for (let at = 2; ; at += 2 + bytes.readUInt16BE(at + 2)) {
    const marker = bytes.readUInt8(at + 1);
    if (marker >> 4 === 0xc && !NOT_FRAMES.includes(marker)) {
      return [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
    }
  }
}

function webpSize(bytes: Buffer): [number, number] {
  const kind = bytes.toString("latin1", 12, 16);
  if (kind === "VP8X") return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
  if (kind === "VP8 ") return [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff];
  const packed = bytes.readUInt32LE(21);
  return [(packed & 0x3fff) + 1, ((packed >> 14) & 0x3fff) + 1];
}

function sizeOf(bytes: Buffer, mimeType: string): [number, number] {
  if (mimeType === "image/png") return [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  if (mimeType === "image/gif") return [bytes.readUInt16LE(6), bytes.readUInt16LE(8)];
  if (mimeType === "image/webp") return webpSize(bytes);
  return mimeType === "image/jpeg" ? jpegSize(bytes) : [0, 0];
}

/** The size that an image's header states, or null if it cannot be read. */
export function getImageDimensions(base64: string, mimeType: string): ImageDimensions | null {
  try {
    const [widthPx, heightPx] = sizeOf(Buffer.from(base64, "base64"), mimeType);
    return widthPx > 0 && heightPx > 0 ? { widthPx, heightPx } : null;
  } catch {
    return null;
  }
}
