import fs from "node:fs";

/** Finds processes that commands left behind, by a variable that they inherit. Without /proc it finds none. */
export class Stragglers {
  /** Goes into the environment of every command. */
  readonly mark = { BELAY_SANDBOX: Math.random().toString(36).slice(2) };
  /** Processes that are known not to be ours, so that each is read once. */
  #foreign = new Set(processIds());

  any(): boolean {
    const foreign = new Set<string>();
    for (const id of processIds()) {
      const environment = this.#foreign.has(id) ? undefined : environmentOf(id);
      if (environment?.includes(`BELAY_SANDBOX=${this.mark.BELAY_SANDBOX}`)) return true;
      // It is empty for a moment while a process changes programs.
      if (environment !== "") foreign.add(id);
    }
    this.#foreign = foreign;
    return false;
  }
}

function processIds(): string[] {
  return fs.existsSync("/proc/self") ? fs.readdirSync("/proc").filter((name) => /^\d/.test(name)) : [];
}

function environmentOf(id: string): string | undefined {
  try {
    return fs.readFileSync(`/proc/${id}/environ`, "latin1");
  } catch {
    return undefined;
  }
}
