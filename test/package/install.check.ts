// Installs the package as users do, outside the checkout. It needs the registry, so only CI runs it.
import { execFile } from "node:child_process";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { scratchFolder, writeFiles } from "../support/folders.ts";
import { call } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";

const PACKAGE = path.resolve(import.meta.dirname, "../..");
const GIT_URL = `git+${pathToFileURL(PACKAGE)}`;
const MAX_INSTALLED_MB = 25;

/** npm passes its own settings to scripts, and a nested npm would obey them. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_)?prefix|package|lifecycle)/.test(name)),
);
const run = async (program, args, options) => (await promisify(execFile)(program, args, { env, ...options })).stdout;

async function expectToWork(command) {
  const user = await newUser({
    files: { "README.md": "Counts sheep." },
    replies: [call("grep", { pattern: "sheep" }), "It works."],
  });
  const prompting = promisify(execFile)(command, ["--tools", "grep", "-p", "go"], { cwd: user.cwd, env: user.env });
  prompting.child.stdin.end();
  expect((await prompting).stdout).toBe("It works.\n");
  expect(user.sent("tool")[0]).toContain("Counts sheep.");
}

test(`a packed tarball installs globally in under ${MAX_INSTALLED_MB} MB`, async () => {
  const cwd = scratchFolder();
  const tarball = (await run("npm", ["pack", "--silent", PACKAGE], { cwd })).trim().split("\n").at(-1);
  await run("npm", ["install", "--global", "--prefix", "global", `./${tarball}`], { cwd });
  await expectToWork(path.join(cwd, "global/bin/belay"));
  expect(Number.parseInt(await run("du", ["-sk", "global"], { cwd }), 10) / 1024).toBeLessThan(MAX_INSTALLED_MB);
});

test("a git URL installs into a project, with its libraries and their types", async () => {
  const cwd = scratchFolder({ "package.json": {} });
  await run("npm", ["install", GIT_URL], { cwd });
  await expectToWork(path.join(cwd, "node_modules/.bin/belay"));
  const entries = Object.keys(manifest.exports).filter((name) => !name.endsWith(".json"));
  const imports = entries.map((name, index) => `export * as layer${index} from "${path.join("belay-agent", name)}";`);
  const compilerOptions = { strict: true, module: "nodenext", noEmit: true, types: ["node"], skipLibCheck: false };
  writeFiles(cwd, { "all.mts": imports.join("\n"), "tsconfig.json": { compilerOptions } });
  await run(
    "npm",
    ["install", ...["typebox", "@types/node"].map((name) => `${name}@${manifest.devDependencies[name]}`)],
    { cwd },
  );
  expect(await run(path.join(PACKAGE, "node_modules/.bin/tsc"), [], { cwd }).catch((error) => error.stdout)).toBe("");
  const script = 'console.log(typeof (await import("belay-agent")).createAgentSession)';
  expect(await run(process.execPath, ["--input-type=module", "-e", script], { cwd })).toBe("function\n");
});

test("a git URL installs globally", async () => {
  const cwd = scratchFolder();
  await run("npm", ["install", "--global", "--install-links", "--prefix", "global", GIT_URL], { cwd });
  await expectToWork(path.join(cwd, "global/bin/belay"));
});
