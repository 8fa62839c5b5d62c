// Writes docs/reference/ from the tables in the code. With `--check`, it fails if a page is out of date.
import fs from "node:fs";
import type { Schema } from "../src/base/schema.ts";
import { documentedFlags } from "../src/cli/flags.ts";
import { flagHelp, flagUsage } from "../src/cli/help.ts";
import { SUBCOMMANDS } from "../src/cli/subcommands.ts";
import { SETTINGS_SCHEMA, USER_ONLY_SETTINGS } from "../src/config/settings-schema.ts";
import { SLASH_COMMANDS } from "../src/modes/interactive/commands/table.ts";
import { COMMANDS } from "../src/protocol/commands.ts";
import { KEYBINDINGS } from "../src/tui/input/actions.ts";

const code = (text: string): string => text && `\`${text.trim()}\``;

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

function typeOf(schema: Schema): string {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.const !== undefined) return code(String(schema.const));
  return schema.enum?.map((choice) => code(String(choice))).join(", ") ?? [schema.type].flat().join(" or ");
}

function settingRows(schema: Schema, prefix = ""): string[][] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, child]) => {
    if (!child.description) return settingRows(child, `${prefix}${name}.`);
    return [[code(prefix + name), typeOf(child), code(String(child.default ?? "")), child.description]];
  });
}

const PAGES: Record<string, string[]> = {
  "command-line": [
    "# The command line",
    "`belay [FLAGS] [@FILE...] [PROMPT...]`. Extensions may add flags.",
    "## Commands",
    table(
      ["Command", "What it does"],
      Object.entries(SUBCOMMANDS).map(([name, { usage, help }]) => [code(`belay ${name} ${usage}`), help]),
    ),
    ...Object.entries(documentedFlags()).flatMap(([heading, flags]) => [
      `## ${heading}`,
      table(
        ["Flag", "What it does"],
        Object.entries(flags).map(([name, flag]) => [code(flagUsage(name, flag)), flagHelp(flag)]),
      ),
    ]),
  ],
  settings: [
    "# Settings",
    "The keys of `~/.pi/agent/settings.json` and of a trusted project's `.pi/settings.json`; see [configuration](../configuration.md).",
    `Only your own file may set ${USER_ONLY_SETTINGS.map(code).join(", ")}, or loosen \`sandbox\`.`,
    table(["Key", "Type", "Default", "Meaning"], settingRows(SETTINGS_SCHEMA)),
  ],
  terminal: [
    "# Slash commands and keys",
    "## Commands",
    table(
      ["Command", "What it does"],
      SLASH_COMMANDS.map(({ name, description }) => [code(`/${name}`), description]),
    ),
    "## Keys",
    "`~/.pi/agent/keybindings.json` maps an action to a key or a list of keys.",
    table(
      ["Action", "Keys", "What it does"],
      Object.entries(KEYBINDINGS).flatMap(([id, { defaultKeys, description }]) =>
        description ? [[code(id), [defaultKeys].flat().map(code).join(", "), description]] : [],
      ),
    ),
  ],
  "session-commands": [
    "# Session commands",
    "What `--mode rpc`, `SessionHandle.send` and the server accept. `?` marks an optional field.",
    table(
      ["Type", "Fields", "What it does"],
      Object.entries(COMMANDS).map(([type, { properties, required, description }]) => {
        const fields = Object.keys(properties).map((name) => code(required.includes(name) ? name : `${name}?`));
        return [code(type), fields.join(", "), description];
      }),
    ),
  ],
};

fs.mkdirSync("docs/reference", { recursive: true });
for (const [name, blocks] of Object.entries(PAGES)) {
  const file = `docs/reference/${name}.md`;
  const text = `<!-- Written by \`npm run reference\` from the tables in the code. -->\n\n${blocks.join("\n\n")}\n`;
  if (!process.argv.includes("--check")) fs.writeFileSync(file, text);
  else if (!fs.existsSync(file) || fs.readFileSync(file, "utf8") !== text) {
    console.error(`${file} is out of date. Run npm run reference.`);
    process.exitCode = 1;
  }
}
