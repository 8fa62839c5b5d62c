import { plainText } from "../../base/plain-text.ts";
import type { ProcessTerminal } from "../../tui/terminal/process-terminal.ts";
import { theme } from "../../tui/theme/current.ts";
import type { Display } from "./display.ts";
import { oneLine } from "./format.ts";
import { hanging } from "./lines.ts";
import type { SessionMirror } from "./session-mirror.ts";
import type { Transcript } from "./transcript/transcript.ts";

interface Parts {
  terminal: ProcessTerminal;
  display: Display;
  session: SessionMirror;
  transcript: Transcript;
}

/** The commands that the user types after `!`. They run in the session, and have this terminal one after another. */
export class OwnCommands {
  readonly #parts: Parts;
  #turns: Promise<unknown> = Promise.resolve();
  #runningId: string | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  run(command: string, excludeFromContext: boolean): Promise<void> {
    const turn = this.#turns.then(() => this.#run(command, excludeFromContext));
    this.#turns = turn.catch(() => {});
    return turn;
  }

  /** Leaves the commands of other clients alone. */
  async stop(): Promise<void> {
    if (this.#runningId) await this.#parts.session.send({ type: "abort_bash", id: this.#runningId });
  }

  async #run(command: string, excludeFromContext: boolean): Promise<void> {
    const { terminal, display, session, transcript } = this.#parts;
    const [writer, { relayTerminal }] = await Promise.all([
      transcript.writer(),
      import("./lent-terminal.ts"),
      session.connected,
    ]);
    const id = `${process.pid}-${performance.now()}`;
    const form = { columns: terminal.columns, rows: terminal.rows, name: process.env.TERM };
    const finish = writer.startOwnCommand(id, command);
    const running = session.send({ type: "bash", command, excludeFromContext, id, terminal: form });
    running.then(finish, () => finish(undefined));
    const lend = async (): Promise<void> => {
      const { output } = await session.send({ type: "read_terminal", id });
      if (output === undefined) return;
      writer.leaveToTerminal(id);
      display.tui.renderNow();
      await terminal.suspendWhile(async () => {
        const heading = ["", ...hanging(theme.fg("bashMode", " ! "), plainText(command), terminal.columns)];
        terminal.write(`${heading.join("\n")}\n`);
        await relayTerminal(terminal, session.send, id, output);
        // What the command wrote is on the main screen, which full-screen mode hides.
        const written = plainText((await running).output).trimEnd();
        display.tui.mode?.print(written ? [...heading, ...written.split("\n")] : heading);
      });
    };
    this.#runningId = id;
    await display.status.during(oneLine(command), Promise.all([running, lend()]), true).finally(() => {
      this.#runningId = undefined;
    });
  }
}
