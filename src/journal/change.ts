/** What a command is about to try. The paths are absolute, and real as far as the system call will follow links. */
export interface Change {
  /** "write" includes making a file, "mode" includes setting times, and "connect" is to a Unix socket. */
  kind: "write" | "mkdir" | "symlink" | "link" | "rename" | "remove" | "mode" | "connect";
  path: string;
  /** What is renamed or linked. */
  from?: string;
  /** A rename that fails if anything is at `path`. */
  isExclusive?: boolean;
  /** The file of the program that asks. Set for a change that is reviewed. */
  program?: string;
}

/** A change that the sandbox does not allow. It has a reason if the session refused it, and not the kernel. */
export interface Denial extends Change {
  reason?: string;
}

/** How the system calls of one command are to be followed. */
export interface Scrutiny {
  /** From the root down. The deepest rule over a path says what the kernel lets the command do there. */
  rules: { path: string; access: "write" | "read" | "none" | "socket" }[];
  /** A change to a path that matches this regular expression waits until the session has allowed it. */
  reviewed?: string;
}
