import type { Prompt } from "@modelcontextprotocol/client";
import type { InputContent } from "../../extensions/index.ts";
import type { Connection } from "./connection.ts";
import { exposureOf, uniqueNames } from "./declarations.ts";
import type { Results } from "./results.ts";
import type { Servers } from "./servers.ts";

export interface PromptCommand {
  name: string;
  prompt: Prompt;
  connection: Connection;
}

export function promptCommands(servers: Servers): PromptCommand[] {
  const offered = servers.enabled
    .filter(({ server }) => exposureOf(server) !== "hidden")
    .flatMap((connection) => connection.prompts.map((prompt) => ({ connection, prompt })));
  const names = uniqueNames(offered.map(({ connection, prompt }) => [connection.server.name, prompt.name]));
  return offered.map((command, index) => ({ ...command, name: names[index] ?? "" }));
}

export const usageOf = (prompt: Prompt): string =>
  (prompt.arguments ?? []).map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");

/** Words are `name=value`, or fill the other arguments in order; the last takes the rest. Quotes group words. */
function argumentsOf({ name, prompt }: PromptCommand, text: string): Record<string, string> {
  const declared = prompt.arguments ?? [];
  const values = new Map<string, string>();
  const loose: string[] = [];
  for (const [word, key, value = ""] of text.matchAll(/(?:([\w-]+)=)?("[^"]*"|\S+)/g)) {
    const isNamed = key !== undefined && declared.some((argument) => argument.name === key);
    const unquoted = (isNamed ? value : word).replace(/^"(.*)"$/s, "$1");
    if (isNamed) values.set(key, unquoted);
    else loose.push(unquoted);
  }
  const open = declared.filter((argument) => !values.has(argument.name));
  for (const argument of open) {
    if (loose.length > 0)
      values.set(argument.name, loose.splice(0, argument === open.at(-1) ? loose.length : 1).join(" "));
  }
  const isIncomplete = declared.some((argument) => argument.required && !values.has(argument.name));
  if (isIncomplete || loose.length > 0) throw new Error(`Usage: /${name} ${usageOf(prompt)}`.trim());
  return Object.fromEntries(values);
}

/** The prompt's messages, as one message from the user. */
export async function expandPrompt(
  name: string,
  text: string,
  servers: Servers,
  results: Results,
): Promise<InputContent[]> {
  const command = promptCommands(servers).find((one) => one.name === name);
  if (!command) throw new Error(`No connected MCP server offers the prompt /${name}. See /mcp.`);
  const { prompt, connection } = command;
  const request = { name: prompt.name, arguments: argumentsOf(command, text) };
  const { messages } = await connection.request((client, options) => client.getPrompt(request, options));
  const hasRoles = messages.some(({ role }) => role !== "user");
  const blocks = messages.flatMap(({ role, content }) =>
    hasRoles ? [{ type: "text" as const, text: `[${role}]` }, content] : [content],
  );
  return results.present(blocks, connection.server.name);
}
