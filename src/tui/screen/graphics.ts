/** Starts a sealed sequence. It differs for each process, so no text from outside can contain it. */
let seal: string | undefined;

/** Wraps an image's escape sequences as one that takes up no columns and that the screen lets through. */
export function sealGraphics(sequences: string): string {
  seal ??= `\x1b_${Math.random().toString(36)}:`;
  return `${seal}${sequences.replaceAll("\x1b", "^").replaceAll("\x07", "|")}\x07`;
}

/** What was sealed, or nothing if this process did not seal it. */
export function unsealGraphics(sequence: string): string {
  if (!seal || !sequence.startsWith(seal)) return "";
  return sequence.slice(seal.length, -1).replaceAll("^", "\x1b").replaceAll("|", "\x07");
}

/** An id for a Kitty image. It is random, since all programs in a terminal share the ids. */
export function allocateImageId(): number {
  return 1 + Math.floor(Math.random() * 0xfffffffe);
}

/** The sequence that removes a Kitty image and frees its data. */
export function deleteKittyImage(imageId: number): string {
  return `\x1b_Ga=d,d=I,i=${imageId},q=2\x1b\\`;
}

/** The sequence that removes the Kitty image drawn by a row, if any. Erasing the row's text would leave it there. */
export function deleteImageIn(row: string): string {
  const id = /\x1b_Ga=T,i=(\d+)/.exec(row)?.[1];
  return id ? deleteKittyImage(Number(id)) : "";
}
