import fs from "node:fs";
import path from "node:path";
import { readTextFile } from "../../base/text.ts";
import { makePrivateFolder } from "../../base/write-file.ts";
import { commandKind } from "./command-kind.ts";
import { resolveLinks } from "./paths.ts";

/** One answer. A later line overrides an earlier one. */
interface Answer {
  project?: string;
  allow?: string;
  revokeAll?: boolean;
  runWithoutSandbox?: boolean;
}

/**
 * The user's standing answers. They live in Belay's state folder, where neither a repository nor a command can write,
 * as lines that are only appended, so that sessions side by side lose none.
 */
export class Approvals {
  readonly #file: string;
  readonly #cwd: string;

  constructor({ agentDir, cwd }: { agentDir: string; cwd: string }) {
    this.#file = path.join(agentDir, "belay", "approvals.jsonl");
    this.#cwd = cwd;
  }

  /** The kinds of command that may always go outside the sandbox in this project. */
  kinds(): string[] {
    const project = resolveLinks(this.#cwd);
    const kinds = new Set<string>();
    for (const answer of this.#answers()) {
      if (answer.project !== project) continue;
      if (answer.revokeAll) kinds.clear();
      if (answer.allow) kinds.add(answer.allow);
    }
    return [...kinds];
  }

  covers(command: string): boolean {
    const kind = commandKind(command);
    return kind !== undefined && this.kinds().includes(kind);
  }

  /** Takes what `commandKind` returned. */
  allow(kind: string): void {
    this.#append({ project: resolveLinks(this.#cwd), allow: kind });
  }

  revokeAll(): void {
    this.#append({ project: resolveLinks(this.#cwd), revokeAll: true });
  }

  /** The answer, for this machine, to running commands unconfined where no mechanism works. Undefined until asked. */
  get runWithoutSandbox(): boolean | undefined {
    return this.#answers().findLast((answer) => typeof answer.runWithoutSandbox === "boolean")?.runWithoutSandbox;
  }

  set runWithoutSandbox(answer: boolean) {
    this.#append({ runWithoutSandbox: answer });
  }

  #answers(): Answer[] {
    return (readTextFile(this.#file) ?? "").split("\n").flatMap((line): Answer[] => {
      try {
        return [JSON.parse(line) ?? {}];
      } catch {
        // A damaged line approves nothing.
        return [];
      }
    });
  }

  #append(answer: Answer): void {
    makePrivateFolder(path.dirname(this.#file));
    fs.appendFileSync(this.#file, `\n${JSON.stringify(answer)}`, { mode: 0o600 });
  }
}
