const SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^\x89PNG\r\n\x1a\n/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a.*[\0-\x08\x80-\xff]/s],
  ["image/webp", /^RIFF.{4}WEBPVP8/s],
  ["image/bmp", /^BM.{4}\0{4}.{4}[\x0c\x28\x34\x38\x6c\x7c]\0{3}/s],
];

/** The media type that a file's first bytes announce, whatever its name. */
export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 32));
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}
