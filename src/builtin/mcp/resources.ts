import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { messageOf } from "../../base/errors.ts";
import { type ToolDefinition, textResult } from "../../extensions/index.ts";
import type { Connection } from "./connection.ts";
import { exposureOf } from "./declarations.ts";
import type { Results } from "./results.ts";
import type { Servers } from "./servers.ts";

interface Item {
  name: string;
  uri?: string;
  uriTemplate?: string;
  description?: string;
  mimeType?: string;
}

/** Reads one page, or with no parameters all of them. */
type Lister = (
  client: Client,
  page: { cursor?: string } | undefined,
  options: RequestOptions,
) => Promise<[Item[], string?]>;

const SERVER = { type: "string", description: "The MCP server's name" } as const;

const listResources: Lister = async (client, params, options) => {
  const page = await (params
    ? client.request({ method: "resources/list", params }, options)
    : client.listResources(params, options));
  return [page.resources, page.nextCursor];
};

const listTemplates: Lister = async (client, params, options) => {
  const page = await (params
    ? client.request({ method: "resources/templates/list", params }, options)
    : client.listResourceTemplates(params, options));
  return [page.resourceTemplates, page.nextCursor];
};

/** MCP Apps are for a client that draws them. */
const isApp = ({ uri, uriTemplate, mimeType }: Item): boolean =>
  Boolean((uri ?? uriTemplate)?.startsWith("ui://") || mimeType?.includes("profile=mcp-app"));

/** None unless a server has resources. They are deferred if every such server is. */
export function resourceTools(servers: Servers, results: Results): ToolDefinition[] {
  const offering = (): Connection[] =>
    servers.enabled.filter(({ server, hasResources }) => hasResources && exposureOf(server) !== "hidden");
  if (offering().length === 0) return [];
  const traits = {
    exposure: offering().every(({ server }) => exposureOf(server) === "deferred") ? "deferred" : "direct",
    annotations: { readOnlyHint: true },
  } as const;

  function offeredBy(name: string): Connection {
    const connection = servers.find(name);
    if (!offering().includes(connection)) throw new Error(`MCP server "${name}" offers no resources.`);
    return connection;
  }

  const listing = (name: string, description: string, key: string, list: Lister): ToolDefinition => ({
    ...traits,
    name,
    description: `${description} With a server, one page of its list; without, those of all servers.`,
    parameters: { type: "object", properties: { server: SERVER, cursor: { type: "string" } } },
    async execute(_id, args, signal) {
      const { server, cursor } = args as { server?: string; cursor?: string };
      const errors: string[] = [];
      const page = server ? { cursor: cursor || undefined } : undefined;
      const lists = await Promise.all(
        (server ? [offeredBy(server)] : offering()).map(async (connection) => {
          const reading = connection.request((client, options) => list(client, page, options), signal);
          const [items, nextCursor] = await reading.catch((error: unknown): [Item[], string?] => {
            if (server) throw error;
            errors.push(messageOf(error));
            return [[]];
          });
          return { items: items.filter((item) => !isApp(item)).map((item) => brief(item, connection)), nextCursor };
        }),
      );
      const answer = {
        server,
        [key]: lists.flatMap(({ items }) => items),
        nextCursor: lists[0]?.nextCursor,
        errors: errors.length > 0 ? errors : undefined,
      };
      return textResult(results.bounded(JSON.stringify(answer)));
    },
  });

  const read: ToolDefinition = {
    ...traits,
    name: "read_mcp_resource",
    description: "Read a resource of an MCP server.",
    parameters: {
      type: "object",
      properties: { server: SERVER, uri: { type: "string" } },
      required: ["server", "uri"],
    },
    async execute(_id, args, signal) {
      const { server, uri } = args as { server: string; uri: string };
      const { contents } = await offeredBy(server).request(
        (client, options) => client.readResource({ uri }, options),
        signal,
      );
      const blocks = contents.map((resource) => ({ type: "resource" as const, resource }));
      return { content: await results.present(blocks, server) };
    },
  };

  return [
    listing("list_mcp_resources", "List the resources (files, records) of MCP servers.", "resources", listResources),
    listing(
      "list_mcp_resource_templates",
      "List URI templates for further MCP resources.",
      "resourceTemplates",
      listTemplates,
    ),
    read,
  ];
}

function brief({ name, uri, uriTemplate, description, mimeType }: Item, { server }: Connection): object {
  return { server: server.name, uri, uriTemplate, name, description, mimeType };
}
