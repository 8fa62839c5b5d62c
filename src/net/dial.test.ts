import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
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

test.each(["host", "command"])("a tunnel passes on a reset by the %s, which is not an end", async (who) => {
  const server = net.createServer();
  const endpoint = { host: "files.test", port: await listenOnLoopback(server) };
  const gateway = net.createServer({ allowHalfOpen: true }, (socket) =>
    tunnel(socket, endpoint, { addresses: ["127.0.0.1"] }),
  );
  const command = net.connect(await listenOnLoopback(gateway), "127.0.0.1");
  const [host] = await once(server, "connection");
  const [sender, reader] = who === "host" ? [host, command] : [command, host];
  sender.write("half");
  await once(reader, "data");
  sender.resetAndDestroy();
  await expect(once(reader, "end")).rejects.toThrow("ECONNRESET");
});

test.skipIf(process.platform !== "linux")("a reset that comes with the host's last data is passed on too", async () => {
  const server = net.createServer((host) => host.once("data", () => host.write("half") && host.resetAndDestroy()));
  const endpoint = { host: "files.test", port: await listenOnLoopback(server) };
  const gateway = net.createServer((socket) => tunnel(socket, endpoint, { addresses: ["127.0.0.1"] }));
  const url = `http://127.0.0.1:${await listenOnLoopback(gateway)}`;
  const curl = spawn("curl", ["--http0.9", "--noproxy", "*", url], { stdio: "ignore" });
  expect((await once(curl, "exit"))[0]).toBe(56);
});
