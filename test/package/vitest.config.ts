import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["test/package/*.check.ts"], testTimeout: 900_000 } });
