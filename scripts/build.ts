// Builds dist/: the command as CommonJS chunks, the libraries as ES modules and, unless `--cli` is given, their types.

import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { build, type InputOptions, type Plugin } from "rolldown";
import manifest from "../package.json" with { type: "json" };
import { importsOf } from "./layers.ts";
import { writeNotices } from "./notices.ts";

const base: InputOptions = {
  platform: "node",
  external: [...Object.keys(manifest.dependencies), "node-llama-cpp"],
  resolve: { mainFields: ["module", "main"] },
  transform: { target: "node20" },
  checks: { pluginTimings: false },
};

const bundledModules = new Set<string>();

/** Bundles a package into one module first, for the importers that match. `names` are the exports that it keeps. */
function asOneModule(name: string, importers = /./, names = "*"): Plugin {
  const id = `\0${name}`;
  return {
    name,
    resolveId: { filter: { id: new RegExp(`^${name}$`) }, handler: (_, by = "") => (importers.test(by) ? id : null) },
    load: {
      filter: { id: new RegExp(`^${id}$`) },
      async handler(): Promise<string> {
        const input = path.resolve("exports.js");
        const entry: Plugin = {
          name,
          resolveId: (id) => (id === input ? id : null),
          load: (id) => (id === input ? `export ${names} from "${name}"` : null),
        };
        const output = { codeSplitting: false };
        const [chunk] = (await build({ ...base, input, plugins: [entry], write: false, output })).output;
        for (const module of chunk.moduleIds) bundledModules.add(module);
        return chunk.code;
      },
    },
  };
}

/** For a default import, the bundler would copy all that a module of Node's exports, in every chunk. */
const plainBuiltIns: Plugin = {
  name: "plain-built-ins",
  transform: {
    filter: { id: { include: /\.ts$/, exclude: /node_modules/ } },
    handler: (code) => code.replace(/^import (\w+) from ("node:\w+");/gm, "const $1 = /* @__PURE__ */ require($2);"),
  },
};

const shared: InputOptions = {
  ...base,
  plugins: [
    // The AWS SDK's own cycles would stop the bundler from merging any chunks.
    asOneModule("@aws-sdk/credential-provider-node"),
    // Start-up would otherwise load what any other code uses of these, which is twice as much.
    asOneModule("typebox/schema", /base.schema\.ts$/, "{ Errors }"),
    asOneModule("jsonc-parser", /config-file\.ts$/, "{ getNodeValue, parseTree, printParseErrorCode }"),
  ],
};

/** Files named `*.worker.ts` run in a thread or process of their own, so each is an entry. */
const workers: Record<string, string> = Object.fromEntries(
  fs
    .readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".worker.ts"))
    .map((file) => [path.basename(file, ".ts"), path.join("src", file)]),
);

async function buildCommand(): Promise<void> {
  const plugins = [shared.plugins, plainBuiltIns];
  const { output } = await build({
    ...shared,
    plugins,
    input: { main: "src/cli/main.ts", ...workers },
    output: {
      format: "cjs",
      dir: "dist/app",
      minify: !process.env.NO_MINIFY,
      // One other character would double the memory that a chunk's source takes.
      charset: "ascii",
      dynamicImportInCjs: false,
      strict: true,
    },
  });
  const hash = createHash("sha256");
  for (const chunk of output) if (chunk.type === "chunk") hash.update(chunk.code);
  writeNotices([...bundledModules, ...output.flatMap((chunk) => (chunk.type === "chunk" ? chunk.moduleIds : []))]);
  await build({
    ...shared,
    plugins,
    input: "src/cli/launch.ts",
    transform: { ...shared.transform, define: { BUILD_ID: JSON.stringify(hash.digest("hex").slice(0, 16)) } },
    output: { format: "cjs", file: "dist/cli.js", minify: !process.env.NO_MINIFY },
  });
  fs.chmodSync("dist/cli.js", 0o755);
}

async function buildLibraries(): Promise<void> {
  const layers = fs.readdirSync("src").filter((name) => `./${name}` in manifest.exports);
  const input = {
    index: "src/index.ts",
    ...Object.fromEntries(layers.map((name) => [name, `src/${name}/index.ts`])),
    ...Object.fromEntries(["ai", "agent-core", "tui"].map((name) => [`pi-${name}`, `src/pi/${name}.ts`])),
    // The stand-in for pi's package offers these, as pi's does.
    ...{ typebox: "typebox", "typebox-value": "typebox/value", "typebox-compile": "typebox/compile" },
  };
  await build({ ...shared, input, output: { format: "esm", dir: "dist/lib", minify: true } });
  fs.writeFileSync("dist/lib/package.json", '{ "type": "module" }\n');
}

function buildTypes(): void {
  execSync("tsc -p tsconfig.types.json", { stdio: "inherit" });
  // The compiler also declares every file behind the public types, which no user's compiler would open.
  const reached = new Set(
    Object.values(manifest.exports).flatMap((entry) =>
      typeof entry === "string" ? [] : path.posix.normalize(entry.types),
    ),
  );
  for (const file of reached) {
    for (const { target } of importsOf(file, fs.readFileSync(file, "utf8")))
      reached.add(target.replace(/\.[jt]s$/, ".d.ts"));
  }
  fs.renameSync("dist/types", "dist/all-types");
  for (const file of reached) fs.cpSync(file.replace("types", "all-types"), file);
  fs.rmSync("dist/all-types", { recursive: true });
  fs.writeFileSync("dist/types/package.json", '{ "type": "module" }\n');
}

/** Each `scripts/assets/*.ts` default-exports a function that writes generated files under `dist/`. */
async function buildAssets(): Promise<void> {
  for (const file of fs.readdirSync("scripts/assets").filter((name) => !name.endsWith(".test.ts"))) {
    const generator: { default: () => unknown } = await import(`./assets/${file}`);
    await generator.default();
  }
}

const startedAt = new Date();
fs.rmSync("dist", { recursive: true, force: true });
await buildCommand();
await buildAssets();
await buildLibraries();
// Node starts a CommonJS entry without its ES module loader, and V8's code cache works on scripts.
fs.writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
// It comes last, and `npm start` builds again if any source is newer.
fs.utimesSync("dist/package.json", startedAt, startedAt);
if (!process.argv.includes("--cli")) buildTypes();
