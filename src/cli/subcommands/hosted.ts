import { UserError } from "../../base/errors.ts";

async function run(): Promise<number> {
  throw new UserError("This command is not built yet.");
}

export const attach = { run };
export const ps = { run };
export const stop = { run };
