import type { Agent } from "node:http";
import { getProxyForUrl } from "proxy-from-env";

export const isLoopback = (url: URL): boolean => /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(url.hostname);

/** An agent that tunnels through the configured proxy, or else the environment's. This machine is reached directly. */
export async function proxyAgentFor(url: URL, configured?: string): Promise<Agent | undefined> {
  const proxy = isLoopback(url) ? "" : configured || getProxyForUrl(url.href);
  if (!proxy) return undefined;
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  return new HttpsProxyAgent(proxy.includes("://") ? proxy : `http://${proxy}`);
}
