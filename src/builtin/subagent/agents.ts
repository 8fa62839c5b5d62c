import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import { singleSpaced } from "../../base/format.ts";
import { parseFrontmatter } from "../../base/frontmatter.ts";
import { readTextFile } from "../../base/text.ts";
import { CONFIG_DIR_NAME, type ExtensionContext } from "../../extensions/index.ts";

const MAX_FILE_BYTES = 2 ** 20;

export interface AgentDefinition {
  name: string;
  description: string;
  model?: string;
  tools?: string[];
  instructions: string;
}

/** The user's agents, and a trusted project's, which replace those with the same name. Keyed in lower case. */
export function loadAgents(ctx: ExtensionContext): Map<string, AgentDefinition> {
  const agents = new Map<string, AgentDefinition>();
  const roots = [ctx.agentDir, ...(ctx.isProjectTrusted() ? [path.join(ctx.cwd, CONFIG_DIR_NAME)] : [])];
  for (const file of roots.flatMap((root) => markdownFilesIn(path.join(root, "agents")))) {
    try {
      const agent = readAgent(file);
      if (agent) agents.set(agent.name.toLowerCase(), ctx.maskSecrets(agent));
    } catch (error) {
      ctx.ui.notify(`The agent in ${file} is left out: ${messageOf(error)}`, "warning");
    }
  }
  return agents;
}

function markdownFilesIn(folder: string): string[] {
  const names = fs.existsSync(path.join(folder, path.sep)) ? fs.readdirSync(folder).sort() : [];
  return names.filter((name) => /^[^.].*\.md$/i.test(name)).map((name) => path.join(folder, name));
}

/** Undefined for a file without front matter, such as a README. */
function readAgent(file: string): AgentDefinition | undefined {
  const stats = fs.statSync(file);
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error("it must be a file of at most 1 MB.");
  const { frontmatter, body } = parseFrontmatter(readTextFile(file) ?? "");
  const fields = new Map(Object.entries(frontmatter).map(([key, value]) => [key.toLowerCase(), value]));
  if (fields.size === 0) return undefined;
  const text = (key: string): string => singleSpaced(String(fields.get(key) ?? ""));
  if (!text("description")) throw new Error("give it a description, by which the model can choose it.");
  return {
    name: text("name") || path.parse(file).name,
    description: text("description"),
    model: text("model") || undefined,
    tools: fields.has("tools") ? (text("tools").match(/[\w*.-]+/g) ?? []) : undefined,
    instructions: body.trim(),
  };
}
