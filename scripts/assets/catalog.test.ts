import { expect, test } from "vitest";
import { BUILTIN_PROVIDERS } from "../../src/ai/providers.ts";
import { generateCatalog } from "./catalog.ts";

test("every list belongs to a built-in provider and holds its default model", async () => {
  for (const [provider, entries] of await generateCatalog("2027-01-01")) {
    expect(
      entries.map(({ id }) => id),
      provider,
    ).toContain(BUILTIN_PROVIDERS.get(provider).defaultModel);
  }
});

test("prices are those of the day, with their tiers", async () => {
  const costOf = async (day, provider, id) =>
    (await generateCatalog(day)).get(provider).find((one) => one.id === id).cost;
  expect((await costOf("2026-08-01", "deepseek", "deepseek-v4-pro")).input).toBe(0.435);
  expect((await costOf("2026-09-01", "deepseek", "deepseek-v4-pro")).input).toBe(0.66);
  expect(await costOf("2027-01-01", "openai", "gpt-5.4")).toMatchObject({
    input: 2.5,
    tiers: [{ inputTokensAbove: 272_000, input: 5 }],
  });
});
