import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { text } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { company, listenOnLoopback, readSlowly } from "../../test/support/company.ts";
import { scratchFolder } from "../../test/support/folders.ts";
import { Refusal } from "./access.ts";
import { openAuthority } from "./authority.ts";
import { basic } from "./proxy.ts";
import { ProxyServer } from "./proxy-server.ts";
import { proxyVariables } from "./proxy-variables.ts";

test("where strangers are admitted, git gets its login, and a program without the password is served without", async () => {
  const { ports, seen } = await company();
  const origin = `http://git.corp.test:${ports[80]}`;
  const proxy = new ProxyServer({
    password: basic("belay", "right"),
    admitsStrangers: true,
    logins: [{ origin, authorization: async () => "token" }],
    wayTo: async () => ({ addresses: ["127.0.0.1"] }),
  });
  onTestFinished(() => proxy.close());
  const port = await listenOnLoopback(net.createServer((socket) => proxy.serve(socket)));
  const [response] = await once(http.get({ host: "127.0.0.1", port, path: `${origin}/` }), "response");
  expect(await text(response)).toBe("PAGE");
  const env = { PATH: process.env.PATH, ...proxyVariables(new URL(`http://belay:right@127.0.0.1:${port}`), false, {}) };
  await once(spawn("git", ["ls-remote", `${origin}/r.git`], { env, stdio: "ignore" }), "exit");
  expect(seen.slice(0, 2).map(({ authorization }) => authorization)).toEqual([undefined, "token"]);
});

describe.each([
  ["http", http, 80],
  ["https", https, 443],
])("answering for a host with a login over %s", (scheme, client, usualPort) => {
  let endpoint;

  /** Resolves to a function that sends a request, always on the same connection. */
  async function standIn(answer) {
    const { ports, env } = await company(answer);
    endpoint = { host: "r.corp.test", port: ports[usualPort] };
    const folder = scratchFolder();
    const authority = await openAuthority({ keyFile: `${folder}/key`, publicFolder: folder }, [env.SSL_CERT_FILE], {});
    const origin = `${scheme}://r.corp.test:${endpoint.port}`;
    const proxy = new ProxyServer({
      authority,
      logins: [{ origin, isFor: (path) => path === "/private", authorization: async () => "token" }],
      wayTo: async () => ({ addresses: ["127.0.0.1"] }),
      approve: () => Promise.reject(new Refusal("No.")),
    });
    onTestFinished(() => proxy.close());
    const port = await listenOnLoopback(net.createServer((socket) => proxy.impersonate(socket, endpoint, {})));
    const ca = fs.readFileSync(authority.variables.NODE_EXTRA_CA_CERTS);
    const agent = new client.Agent({ keepAlive: true, maxSockets: 1, ca, servername: endpoint.host });
    return async (path, method) =>
      (await once(client.request({ host: "127.0.0.1", port, path, method, agent }).end(), "response"))[0];
  }

  test("large answers arrive whole at a slow command, with a length and without", async () => {
    const body = randomBytes(16 * 2 ** 20);
    const send = await standIn(({ url }, response) =>
      url === "/chunked" ? response.writeHead(200).end(body) : response.end(body),
    );
    for (const path of ["/chunked", "/sized"]) expect((await readSlowly(await send(path))).equals(body)).toBe(true);
  });

  test("each request on a kept connection is judged by itself", async () => {
    const send = await standIn(({ headers, socket }, response) =>
      response.end(`${headers.authorization} from ${socket.remotePort}`),
    );
    const first = await text(await send("/private"));
    expect(first).toMatch(/^token/);
    expect(await text(await send("/public"))).toBe(first.replace("token", "undefined"));
    expect(await text(await send("/private", "PUT"))).toBe("No.\n");
    expect(await text(await send(`${scheme}://other.corp.test:${endpoint.port}/private`))).toMatch(/^undefined/);
  });

  test.each(["GET", "DELETE"])(
    "a %s succeeds once, though the host has just given up its kept connection",
    async (method) => {
      const used = new Set();
      const send = await standIn(({ socket }, response) =>
        used.has(socket) ? socket.destroy() : response.end(String(used.add(socket).size)),
      );
      expect(await text(await send("/"))).toBe("1");
      expect(await text(await send("/", method))).toBe("2");
    },
  );

  test("an answer that only the connection's end would finish fails if that is reset", async () => {
    let host;
    const send = await standIn(({ socket }) => {
      host = socket._parent ?? socket;
      socket.write("HTTP/1.0 200 OK\r\n\r\nhalf");
    });
    const command = await send("/");
    await once(command, "data");
    host.resetAndDestroy();
    await expect(finished(command)).rejects.toThrow();
  });

  test.each(["host", "command"])("a trickle arrives at once, and fails on both sides if the %s leaves", async (who) => {
    let host;
    const send = await standIn((_request, response) => {
      host = response;
      response.write("start");
    });
    const command = await send("/");
    await once(command, "data");
    const ends = Promise.allSettled([finished(host), finished(command)]);
    ({ host, command })[who].destroy();
    expect(await ends).toMatchObject([{ status: "rejected" }, { status: "rejected" }]);
  });
});
