import type { LookupAddress } from "node:dns";
import ipaddr from "ipaddr.js";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

export interface AddressPolicy {
  /** Names, `*.suffix` patterns and addresses, each with an optional port, and address ranges. */
  allowHosts: readonly string[];
  /** Refuses public addresses too, unless they are allowed. */
  isOffline?: boolean;
  resolve?: Resolver;
}

const GLOBAL_UNICAST = ipaddr.parseCIDR("2000::/3");

const systemResolver: Resolver = (hostname) => process.getBuiltinModule("dns").promises.lookup(hostname, { all: true });

/** Whether an address is on the open internet. An IPv4 address carried in an IPv6 one is judged as itself. */
export function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address.kind() === "ipv4") return address.range() === "unicast";
  // On a network that has only IPv6, this is how every IPv4 site is reached.
  if (text.startsWith("64:ff9b::")) return isPublicAddress(address.toByteArray().slice(-4).join("."));
  return address.range() === "unicast" && address.match(GLOBAL_UNICAST);
}

const bareHost = (url: URL): string => url.hostname.replace(/^\[|[\].]$/g, "");
const portOf = (url: URL): string => url.port || (url.protocol === "https:" ? "443" : "80");

function covers(entry: string, host: string, port: string): boolean {
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    const address = ipaddr.isValid(host) ? ipaddr.process(host) : undefined;
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const authority = ipaddr.IPv6.isValid(entry) ? `[${entry}]` : entry.replace(/^\w+:\/\/|\/$/g, "");
  const allowed = URL.parse(`http://${authority}`);
  if (!allowed || (/:\d+$/.test(authority) && portOf(allowed) !== port)) return false;
  const name = bareHost(allowed);
  return name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name;
}

/**
 * The addresses that a request for `url` may connect to. The caller must use these and not look the name up again,
 * since a second answer can differ.
 */
export async function permittedAddresses(url: URL, policy: AddressPolicy): Promise<LookupAddress[]> {
  const host = bareHost(url);
  const isAllowed = (name: string): boolean =>
    policy.allowHosts.some((entry) => covers(entry.trim(), name, portOf(url)));
  const refusal = (cause: string): Error =>
    new Error(`Refused: ${cause}. The user can allow it by adding "${url.host}" to the webFetch.allowHosts setting.`);

  const family = process.getBuiltinModule("net").isIP(host);
  const staysHere = family > 0 ? !isPublicAddress(host) : host === "localhost";
  if (policy.isOffline && !staysHere && !isAllowed(host)) throw refusal("Belay is offline");
  const addresses = family > 0 ? [{ address: host, family }] : await (policy.resolve ?? systemResolver)(host);
  if (isAllowed(host)) return addresses;
  const permitted = addresses.filter(({ address }) => isPublicAddress(address) || isAllowed(address));
  if (permitted.length === 0) throw refusal(`${url.hostname} is a private, loopback or link-local address`);
  return permitted;
}
