const NUMBER_LENGTH = 10;

/** Splits a script's output into its bytes and the numbers that it printed with `announce`. */
export async function* withAnnouncements(
  output: AsyncIterable<Buffer>,
  token: string,
): AsyncGenerator<Buffer | number> {
  const mark = Buffer.from(`\0${token}`);
  const length = mark.length + NUMBER_LENGTH;
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of output) {
    held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    for (let at = held.indexOf(mark); at >= 0 && at + length <= held.length; at = held.indexOf(mark)) {
      if (at > 0) yield held.subarray(0, at);
      yield Number(held.toString("latin1", at + mark.length, at + length));
      held = held.subarray(at + length);
    }
    // What follows a late NUL may be the start of an announcement.
    const doubtful = held.indexOf(0, Math.max(0, held.length - length));
    const certain = doubtful < 0 ? held.length : doubtful;
    if (certain > 0) yield held.subarray(0, certain);
    held = held.subarray(certain);
  }
  if (held.length > 0) yield held;
}
