import { plural } from "../../base/format.ts";
import { plainText } from "../../base/plain-text.ts";
import type { Connection } from "./connection.ts";
import type { Declaration } from "./declarations.ts";

const LOG_LINES = 8;

export function summaryOf({ server, state, error, tools, prompts }: Connection): string {
  const offers = [plural(tools.length, "tool"), ...(prompts.length > 0 ? [plural(prompts.length, "prompt")] : [])];
  const words = state === "connected" ? `connected, ${offers.join(", ")}` : state;
  return plainText(`${server.name}: ${error ? `not connected: ${error}` : words}`);
}

/** The summary, where the server is defined, its tools and, if it is in trouble, what it last logged. */
export function reportOn(connection: Connection, declarations: Declaration[]): string {
  const { server, error, log } = connection;
  const tools = declarations
    .filter((declaration) => declaration.server === server)
    .map(({ tool, exposure }) => (exposure === "direct" ? tool.name : `${tool.name} (${exposure})`));
  const logged = error && log.trim() ? log.trim().split("\n").slice(-LOG_LINES) : [];
  const details = [
    `from ${server.source}`,
    ...(tools.length > 0 ? [`tools: ${tools.join(", ")}`] : []),
    ...logged.map((line) => `| ${line}`),
  ];
  return plainText([summaryOf(connection), ...details].join("\n  "));
}
