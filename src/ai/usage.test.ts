import { expect, test } from "vitest";
import { emptyUsage } from "./messages.ts";
import { calculateCost } from "./usage.ts";

const prices = (input) => ({ input, output: 0, cacheRead: 0, cacheWrite: 0 });
const cost = {
  ...prices(1),
  tiers: [
    { inputTokensAbove: 3e6, ...prices(4) },
    { inputTokensAbove: 1e6, ...prices(2) },
  ],
};

test.each([
  [0, 1],
  [1, 2],
  [3e6, 4],
])("with %d cached tokens besides, a million input tokens cost $%d", (cacheRead, dollars) => {
  expect(calculateCost({ cost }, { ...emptyUsage(), input: 1e6, cacheRead }).total).toBe(dollars);
});
