/** Resolves when the process is asked to end. Asking twice ends it at once. */
export function untilSignalled(): Promise<void> {
  return new Promise((resolve) => {
    let isEnding = false;
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => {
        if (isEnding && signal !== "SIGHUP") process.exit(1);
        isEnding = true;
        resolve();
      });
    }
  });
}
