import fs from "node:fs";
import path from "node:path";

/** Writes the licence of every package that has a module in the bundle. */
export function writeNotices(moduleIds: string[]): void {
  const roots = moduleIds.flatMap((id) => /^[^\0]*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0] ?? []);
  const notices = [...new Set(roots)].sort().map((root) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
    const files = fs.readdirSync(root).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [
      `## ${name} ${version} (${license})`,
      ...files.map((file) => fs.readFileSync(path.join(root, file), "utf8").trim()),
    ].join("\n\n");
  });
  fs.writeFileSync("dist/THIRD-PARTY-NOTICES.md", `# Bundled packages\n\n${notices.join("\n\n")}\n`);
}
