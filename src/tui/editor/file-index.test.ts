import { expect, test } from "vitest";
import { FileIndex } from "./file-index.ts";

const best = async (index, query) => (await index.search(query, 1, new AbortController().signal))[0];

test("a well-named file is found behind 100,000 poor matches", async () => {
  const files = Array.from({ length: 100_000 }, (_, n) => `cli/assets/r${n}.ts`);
  const index = new FileIndex(async () => [...files, "packages/shop/src/cart.ts", "docs/Résumé.md"]);
  expect(await best(index, "cart")).toBe("packages/shop/src/cart.ts");
  expect(await best(index, "resume")).toBe("docs/Résumé.md");
  expect(await best(index, "shop")).toBe("packages/shop/");
});

test("a listing that fails finds nothing", async () => {
  expect(await best(new FileIndex(() => Promise.reject(new Error("no such folder"))), "a")).toBeUndefined();
});
