export type FailureKind = "auth" | "quota" | "rate_limit" | "overflow" | "transient" | "invalid";

/** Why a request failed. It is decided once, while the status and headers exist; nobody parses `message` later. */
export interface Failure {
  kind: FailureKind;
  /** Short; names the server, the cause and the next step. */
  message: string;
  status?: number;
  /** How long the server asked us to wait. */
  retryAfterMs?: number;
  /** The window size that the server stated, for an overflow. */
  contextWindow?: number;
  /** The part of the history that the server objected to. */
  rejected?: "signature" | "image";
}

/** Carries a failure up from where it was decided. */
export class FailureError extends Error {
  override readonly name = "FailureError";
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}
