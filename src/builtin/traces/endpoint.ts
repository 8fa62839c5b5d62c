import { UserError } from "../../base/errors.ts";
import { isLoopback } from "../../base/proxy.ts";
import { isOffline } from "../../extensions/index.ts";

const TRACES_PATH = "/v1/traces";

/** Where spans go: the setting, or else OpenTelemetry's variables and default. Offline, only this machine will do. */
export function endpointOf(setting: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT || "http://localhost:4318";
  const given = setting || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || base.replace(/\/?$/, TRACES_PATH);
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    const source = setting ? "traces.endpoint" : "The OTEL_EXPORTER_OTLP endpoint";
    throw new UserError(`${source} is not an http or https address. Write it like http://localhost:4318.`);
  }
  if (setting && url.pathname === "/") url.pathname = TRACES_PATH;
  return isOffline(env) && !isLoopback(url) ? undefined : url;
}
