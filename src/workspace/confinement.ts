/** A process about to start. */
export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

export interface ConfinedLaunch extends Launch {
  /** Call once, after the process has ended. Returns what to tell the model if the sandbox blocked or undid something. */
  finish(outcome: { exitCode: number | null; outputTail: string }): Promise<string | undefined>;
}

/** What a local workspace asks before each effect. A refusal is a thrown `UserError`, worded for the model. */
export interface Confinement {
  /** Takes an absolute path, which need not exist, and resolves its links itself. */
  check(access: "read" | "write", path: string): void;
  /** Rewrites a launch so that the process and its descendants obey the same policy. */
  confine(launch: Launch): Promise<ConfinedLaunch>;
}
