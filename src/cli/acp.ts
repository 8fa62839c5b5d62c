import { UserError } from "../base/errors.ts";
import type { ConfigLocation } from "../config/settings.ts";
import type { Arguments } from "./arguments.ts";

export async function runAcpMode(_parsed: Arguments, _location: ConfigLocation): Promise<number> {
  throw new UserError("This command is not built yet.");
}
