// The variables that send a command's requests to the gateway.
import fs from "node:fs";
import type { Env } from "./tool-settings.ts";

const PROXY_VARIABLE = /^(?:https?|all)_proxy$/i;
const MAVEN_HEEDS_JAVA = "-Daether.connector.http.useSystemProperties=true";

/**
 * Whether commands need the variables even where their connections can be redirected. They are otherwise left out,
 * since a proxy slows downloads and upsets tests that mock HTTP. Alpine's curl and git accept no stand-in addresses.
 */
export const needsProxyVariables = (env: Env): boolean =>
  Object.keys(env).some((name) => PROXY_VARIABLE.test(name) && env[name]) || fs.existsSync("/etc/alpine-release");

/** With `proxiesLoopback`, requests for this machine go to the gateway too. */
export function proxyVariables(gateway: URL, proxiesLoopback: boolean, env: Env): Env {
  const proxy = gateway.href.replace(/\/$/, "");
  const lower = {
    http_proxy: proxy,
    https_proxy: proxy,
    all_proxy: (env.all_proxy ?? env.ALL_PROXY) && proxy,
    no_proxy: proxiesLoopback ? "" : "localhost,127.0.0.1,::1,0.0.0.0",
  };
  const upper = Object.fromEntries(Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value]));
  // Git would hand the gateway's password to the user's credential helper, to be stored.
  const noHelper = `'credential.${gateway.origin}.helper='`;
  const GIT_CONFIG_PARAMETERS = `${env.GIT_CONFIG_PARAMETERS ?? ""} ${noHelper}`.trim();
  // Without a method, git gives the password only when asked, and so would be served as a stranger.
  return { ...lower, ...upper, GIT_CONFIG_PARAMETERS, GIT_HTTP_PROXY_AUTHMETHOD: "basic" };
}

/** Java and Node ignore the usual variables unless they get these. */
export function runtimeVariables({ hostname, port }: URL, env: Env): Env {
  const java = ["http", "https"].map((scheme) => `-D${scheme}.proxyHost=${hostname} -D${scheme}.proxyPort=${port}`);
  return {
    JAVA_TOOL_OPTIONS: [env.JAVA_TOOL_OPTIONS ?? [], java, MAVEN_HEEDS_JAVA].flat().join(" "),
    NODE_USE_ENV_PROXY: "1",
  };
}
