export const ExitStatus = { done: 0, failed: 1, usage: 2, limit: 3, interrupted: 130 } as const;

/** A problem that the user can fix. It is shown without a stack trace, so it names the cause and the next step. */
export class UserError extends Error {
  override readonly name = "UserError";
  readonly exitStatus: number;

  constructor(message: string, exitStatus: number = ExitStatus.usage) {
    super(message);
    this.exitStatus = exitStatus;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system error code, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}
