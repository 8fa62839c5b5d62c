import fs from "node:fs";
import { protocolSchema } from "../../src/protocol/schema.ts";

export default function writeProtocolSchema(): void {
  fs.mkdirSync("dist/schemas", { recursive: true });
  fs.writeFileSync("dist/schemas/protocol.schema.json", `${JSON.stringify(protocolSchema(), null, 2)}\n`);
}
