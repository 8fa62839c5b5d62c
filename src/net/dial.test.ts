import { randomBytes } from "node:crypto";
import net from "node:net";
import { expect, test } from "vitest";
import { listenOnLoopback, readSlowly } from "../../test/support/company.ts";
import { tunnel } from "./dial.ts";

const ANSWER = randomBytes(32 * 2 ** 20);

/** As a proxy, it sends the start of the answer together with its own reply. */
function serve(socket, isProxy) {
  if (isProxy) socket.once("data", () => socket.write(Buffer.concat([Buffer.from("HTTP/1.1 200 OK\r\n\r\n"), ANSWER])));
  else socket.write(ANSWER);
  socket.resume().on("end", () => socket.end("BYE"));
}

test.each([
  ["a host", false],
  ["the user's proxy", true],
])("a tunnel to %s delivers a large answer whole, to a slow command that has finished sending", async (_, isProxy) => {
  const port = await listenOnLoopback(net.createServer({ allowHalfOpen: true }, (socket) => serve(socket, isProxy)));
  const way = isProxy ? { via: new URL(`http://localhost:${port}`) } : { addresses: ["127.0.0.1"] };
  const gateway = net.createServer({ allowHalfOpen: true }, (socket) =>
    tunnel(socket, { host: "files.test", port }, way, "HELLO"),
  );
  const received = await readSlowly(net.connect(await listenOnLoopback(gateway), "127.0.0.1").end("ask"));
  expect(received.equals(Buffer.concat([Buffer.from("HELLO"), ANSWER, Buffer.from("BYE")]))).toBe(true);
});
