// A company's network on loopback: servers with made-up names, which only its proxy knows.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { scratchFolder } from "./folders.ts";

export async function listenOnLoopback(server, address = "127.0.0.1") {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, address), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** Reads a stream to its end, with pauses that fill the buffers on the way. */
export async function readSlowly(stream) {
  const chunks = [];
  for await (const chunk of stream) if (chunks.push(chunk) % 50 === 1) await sleep(20);
  return Buffer.concat(chunks);
}

/**
 * `answer(request, response)` serves every name under corp.test, with and without TLS. Port 22 greets first and then
 * echoes. `seen` lists the requests that arrived, and `tunnels` what the proxy was asked to connect to.
 */
export async function company(answer = (_request, response) => response.end("PAGE")) {
  const folder = scratchFolder();
  const [key, certificate] = ["key.pem", "certificate.pem"].map((name) => path.join(folder, name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=corp.test -addext";
  const names = "subjectAltName=DNS:*.corp.test,DNS:api.github.com,DNS:localhost";
  execFileSync("openssl", [...request.split(" "), names, "-keyout", key, "-out", certificate], { stdio: "ignore" });

  const [seen, tunnels] = [[], []];
  const serve = (incoming, response) => {
    const { method, headers } = incoming;
    incoming.url = incoming.url.replace(/^http:\/\/[^/]+/, "");
    seen.push({ method, host: headers.host, path: incoming.url, authorization: headers.authorization });
    return answer(incoming, response);
  };
  const identity = { key: fs.readFileSync(key), cert: fs.readFileSync(certificate) };
  const ports = {
    22: await listenOnLoopback(net.createServer((socket) => socket.write("HELLO ") && socket.pipe(socket))),
    80: await listenOnLoopback(http.createServer(serve)),
    443: await listenOnLoopback(https.createServer(identity, serve)),
  };
  const proxy = http.createServer(serve).on("connect", ({ url }, socket) => {
    tunnels.push(url);
    const inner = net.connect({
      port: ports[url.split(":").at(-1)] ?? ports[80],
      host: "127.0.0.1",
      allowHalfOpen: true,
    });
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(inner.on("error", () => socket.destroy())).pipe(socket);
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
  const env = { http_proxy: url, https_proxy: url, SSL_CERT_FILE: certificate };
  return { seen, tunnels, ports, url, env };
}
