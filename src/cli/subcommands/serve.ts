import { UserError } from "../../base/errors.ts";

export async function run(): Promise<number> {
  throw new UserError("This command is not built yet.");
}
