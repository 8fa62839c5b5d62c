/** `Buffer.concat`, for code that also runs in a browser. A single chunk is not copied. */
export function concatBytes<Memory extends ArrayBufferLike>(
  chunks: Uint8Array<Memory>[],
): Uint8Array<Memory | ArrayBuffer> {
  if (chunks.length === 1 && chunks[0]) return chunks[0];
  const whole = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
