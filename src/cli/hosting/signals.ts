/** Resolves when the process is asked to end, or `signal` aborts. Asking twice ends it at once. */
export function untilSignalled(signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    let isEnding = false;
    signal?.addEventListener("abort", () => resolve());
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(name, () => {
        // One closing terminal can send several hang-ups.
        if (isEnding && name !== "SIGHUP") process.exit(1);
        isEnding = true;
        resolve();
      });
    }
  });
}
