import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/support/folders.ts";
import { joinCompany } from "./company.ts";

test("only the last sandbox to close tidies up", async () => {
  const stateDir = scratchFolder();
  const [first, second] = await Promise.all([joinCompany(stateDir), joinCompany(stateDir)]);
  const tidied = [];
  await first(() => tidied.push("first"));
  await second(() => tidied.push("second"));
  expect(tidied).toEqual(["second"]);
});
