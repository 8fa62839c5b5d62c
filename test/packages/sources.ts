import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { scratchFolder, writeFiles } from "../support/folders.ts";
import { serveOnLoopback } from "../support/loopback.ts";

/** A git repository whose commits each add `files`. */
export function repository(files) {
  const root = scratchFolder();
  const settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"].flatMap((one) => [
    "-c",
    one,
  ]);
  const git = (...args) => execFileSync("git", [...settings, ...args], { cwd: root, encoding: "utf8" }).trim();
  const commit = (more, ...flags) => {
    writeFiles(root, more);
    git("add", "--all");
    git("commit", "--message=Change", ...flags);
    return git("rev-parse", "HEAD");
  };
  git("init", "--quiet", "--initial-branch=main");
  return { root, source: `git:file://${root}`, git, commit, first: commit(files) };
}

/** An npm registry on loopback. `env` points npm at it. */
export async function registry() {
  const routes = new Map();
  const packages = {};
  const server = http.createServer((request, response) => {
    const body = routes.get(decodeURIComponent(request.url));
    response.writeHead(body ? 200 : 404, { "cache-control": "no-store" }).end(body ?? "{}");
  });
  const url = await serveOnLoopback(server);
  return {
    env: { npm_config_registry: url, npm_config_update_notifier: "false" },
    publish(manifest, files = {}) {
      const { name, version } = manifest;
      const folder = scratchFolder();
      writeFiles(path.join(folder, "package"), { "package.json": manifest, ...files });
      execFileSync("tar", ["-czf", "package.tgz", "package"], { cwd: folder });
      const tarball = `/${name}/-/${version}.tgz`;
      routes.set(tarball, fs.readFileSync(path.join(folder, "package.tgz")));
      packages[name] = { ...packages[name], [version]: { ...manifest, dist: { tarball: url + tarball } } };
      routes.set(`/${name}`, JSON.stringify({ name, versions: packages[name], "dist-tags": { latest: version } }));
    },
  };
}
