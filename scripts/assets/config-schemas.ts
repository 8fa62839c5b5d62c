// JSON Schemas for the files that users write, for their editors. They are the ones that Belay itself checks against.
import fs from "node:fs";
import { AUTH_SCHEMA } from "../../src/ai/auth/store.ts";
import { MODELS_SCHEMA } from "../../src/ai/provider-config.ts";
import { MCP_SCHEMA } from "../../src/builtin/mcp/schema.ts";
import { SETTINGS_SCHEMA } from "../../src/config/settings-schema.ts";
import { keybindingsSchema } from "../../src/tui/input/actions.ts";
import { themeSchema } from "../../src/tui/theme/theme-file.ts";

export default function writeConfigSchemas(): void {
  const schemas = {
    settings: SETTINGS_SCHEMA,
    models: MODELS_SCHEMA,
    auth: AUTH_SCHEMA,
    keybindings: keybindingsSchema(),
    mcp: MCP_SCHEMA,
    theme: themeSchema(),
  };
  fs.mkdirSync("dist/schemas", { recursive: true });
  for (const [name, schema] of Object.entries(schemas)) {
    const document = { $schema: "http://json-schema.org/draft-07/schema#", title: `Belay ${name}`, ...schema };
    fs.writeFileSync(`dist/schemas/${name}.schema.json`, `${JSON.stringify(document, null, 2)}\n`);
  }
}
