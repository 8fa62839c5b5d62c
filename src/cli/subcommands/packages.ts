import { UserError } from "../../base/errors.ts";

async function run(): Promise<number> {
  throw new UserError("This command is not built yet.");
}

export const config = { run };
export const install = { run };
export const list = { run };
export const remove = { run };
export const update = { run };
