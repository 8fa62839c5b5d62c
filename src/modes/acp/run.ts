import os from "node:os";
import { Readable } from "node:stream";
import { MessageTooLargeError, ndJsonStream } from "@agentclientprotocol/sdk";
import { ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import { Output } from "../headless/output.ts";
import { AcpAgent, type AcpHost } from "./agent.ts";

/** Serves an editor on standard input and output until it hangs up. Resolves to the exit status. */
export async function runAcp(host: AcpHost): Promise<number> {
  const output = new Output(() => connection.close());
  const decoder = new TextDecoder();
  const outgoing = new WritableStream<Uint8Array>({
    write: async (bytes) => void (await output.write(decoder.decode(bytes, { stream: true }))),
  });
  const agent = new AcpAgent(host);
  const connection = agent
    .app()
    .connect(ndJsonStream(outgoing, Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));

  let status: number = ExitStatus.done;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => {
      status = 128 + os.constants.signals[signal];
      connection.close();
    });
  }
  await connection.closed;
  await agent.close();
  if (status === ExitStatus.done) await output.finish();
  const { reason } = connection.signal;
  if (reason instanceof MessageTooLargeError) throw new UserError(`${messageOf(reason)}. Send less at once.`);
  return status;
}
