import { once } from "node:events";
import { onTestFinished } from "vitest";

/** Starts an HTTP server on a free loopback port until the test ends, and gives its address. */
export async function serveOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
