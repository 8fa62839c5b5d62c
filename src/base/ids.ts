// These ids name things and guard nothing, so they do not pay for loading node:crypto.

function randomHex(length: number): string {
  return Array.from({ length }, () => Math.floor(Math.random() * 16).toString(16)).join("");
}

export function shortId(): string {
  return randomHex(8);
}

/** An id that sorts by the millisecond in which it was made (RFC 9562). */
export function uuidv7(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  const variant = "89ab"[Math.floor(Math.random() * 4)];
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomHex(3)}-${variant}${randomHex(3)}-${randomHex(12)}`;
}
