import { spawnSync } from "node:child_process";
import { trustedEnv } from "../../base/programs.ts";
import { Screens } from "../../base/screens.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import type { Terminal } from "../../tui/terminal.ts";

/** Joins this process's terminal, which nothing else may be using, to that of the command `id` until it ends. */
export async function relayTerminal(
  terminal: Terminal,
  send: SessionHandle["send"],
  id: string,
  firstOutput: string,
): Promise<void> {
  const { stdin, stdout } = process;
  // A lost session also fails the next read, which reports it.
  const type = (keys?: string): void => {
    send({ type: "write_terminal", id, keys, size: { columns: terminal.columns, rows: terminal.rows } }).catch(
      () => {},
    );
  };
  const screens = new Screens();
  let last = "\n";
  stdin.setRawMode(true).on("data", type).resume();
  // Node's raw mode still turns line feeds into new lines, which would misplace an editor's cursor.
  spawnSync("stty", ["-onlcr"], { env: trustedEnv(), stdio: ["inherit", "ignore", "ignore"] });
  stdout.on("resize", type);
  try {
    for (let output: string | undefined = firstOutput; output !== undefined; ) {
      terminal.write(output);
      last = screens.mainPartOf(output) || last;
      ({ output } = await send({ type: "read_terminal", id }));
    }
  } finally {
    stdout.off("resize", type);
    // An editor that was killed, or whose session was lost, has not switched back.
    if (!screens.isOnMain) terminal.write("\x1b[?1049l");
    terminal.write(last.endsWith("\n") ? "" : "\r\n");
    stdin.off("data", type).pause().setRawMode(false);
  }
}
