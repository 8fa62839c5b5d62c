import { Client } from "./client/client.ts";
import type { ClientOptions } from "./client/connection.ts";
import { dialSocket, dialWs } from "./node-transports.ts";

export interface ConnectOptions extends Omit<ClientOptions, "dial"> {
  /** A certificate to trust, in PEM. */
  ca?: string;
}

/** Connects from Node to the link that `belay serve` printed, another address of it, or the path of a host's socket. */
export function connect(address: string, options: ConnectOptions = {}): Promise<Client> {
  if (!/^(http|ws)s?:\/\//i.test(address)) return Client.connect({ ...options, dial: () => dialSocket(address) });
  const token = options.token ?? new URLSearchParams(address.split("#")[1]).get("token") ?? undefined;
  return Client.connect({ ...options, token, dial: () => dialWs(address, options.ca) });
}
