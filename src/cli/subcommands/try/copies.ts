import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { codeOf, ExitStatus, messageOf, UserError } from "../../../base/errors.ts";
import { isWithin } from "../../../base/paths.ts";
import { findContextFiles, readInstructions } from "../../../config/instructions.ts";
import type { ConfigLocation } from "../../../config/settings.ts";
import { copyWorkspace } from "../../../workspace/checkpoints/copy.ts";
import { destinationOf } from "../../../workspace/checkpoints/paths.ts";

/**
 * Each line of input lists the attempts that are running. When the input ends, which the kernel sees to even if Belay
 * is killed, the script ends them, gives them a moment to end their own commands, and deletes the copies.
 */
const JANITOR = `
while read -r line; do running=$line; done
if [ -n "$running" ]; then kill $running; sleep 2; kill -s KILL $running; fi
chmod -R u+rwX "$1"
rm -rf "$1"
`;

/** The copies of a workspace and the processes that work in them. None outlives this process. */
export class Copies {
  readonly #location: ConfigLocation;
  readonly #root: string;
  readonly #janitor: ChildProcess;
  readonly #swept: Promise<unknown>;
  readonly #running = new Set<ChildProcess>();
  #count = 0;

  constructor(location: ConfigLocation) {
    const [cwd, agentDir] = [destinationOf(location.cwd), destinationOf(location.agentDir)];
    if (isWithin(agentDir, cwd)) {
      throw new UserError(
        `This folder holds ${agentDir}, whose logins must not be copied. Run belay try in a project.`,
      );
    }
    // Not in the temporary folder: the sandbox leaves that writable, so attempts could change each other.
    const isFit = fs.existsSync("/var/tmp") && ![cwd, os.tmpdir()].some((folder) => isWithin("/var/tmp", folder));
    this.#location = location;
    this.#root = fs.realpathSync.native(fs.mkdtempSync(path.join(isFit ? "/var/tmp" : agentDir, "belay-try-")));
    this.#janitor = spawn("/bin/sh", ["-c", JANITOR, "belay-janitor", this.#root], {
      cwd: "/",
      env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.#janitor.stdin?.on("error", () => {});
    this.#swept = once(this.#janitor, "exit").catch(() => fs.rmSync(this.#root, { recursive: true, force: true }));
  }

  /** Resolves to the new copy's folder. */
  async make(): Promise<string> {
    const { cwd } = this.#location;
    const parent = path.join(this.#root, String(++this.#count));
    const folder = path.join(parent, path.basename(cwd));
    try {
      await copyWorkspace(cwd, folder);
    } catch (error) {
      if (!codeOf(error)) throw error;
      const advice = `Check that all of it can be read and that ${path.dirname(this.#root)} has room.`;
      throw new UserError(`Cannot copy ${cwd} (${messageOf(error)}). ${advice}`, ExitStatus.failed);
    }
    const inherited = this.#inheritedInstructions();
    if (inherited) fs.writeFileSync(path.join(parent, "AGENTS.md"), inherited);
    return folder;
  }

  /** Where to keep what is recorded about a copy, out of its attempt's reach. */
  stateDirFor(folder: string): string {
    return `${path.dirname(folder)}-state`;
  }

  adopt(child: ChildProcess): void {
    const announce = (): void =>
      void this.#janitor.stdin?.write(`${[...this.#running].map(({ pid }) => pid).join(" ")}\n`);
    this.#running.add(child);
    announce();
    child.once("exit", () => this.#running.delete(child) && announce());
  }

  endProcesses(): void {
    for (const child of this.#running) child.kill();
  }

  async remove(): Promise<void> {
    this.#janitor.stdin?.end();
    await this.#swept;
  }

  /** The instructions of the folders above the workspace, which are not above a copy. A link might lead to a secret. */
  #inheritedInstructions(): string {
    const { cwd, agentDir } = this.#location;
    return findContextFiles(this.#location)
      .filter((file) => ![cwd, agentDir].includes(path.dirname(file)) && !fs.lstatSync(file).isSymbolicLink())
      .map(readInstructions)
      .join("\n\n");
  }
}
