// Fails if a source file imports from a layer that its own may not use.
import fs from "node:fs";
import path from "node:path";
import { violationsIn } from "./layers.ts";

const [root = "src"] = process.argv.slice(2);
const files = fs
  .readdirSync(root, { recursive: true, encoding: "utf8" })
  .filter((file) => /(?<!\.test)\.ts$/.test(file));
const violations = files.flatMap((file) =>
  violationsIn(file.replaceAll(path.sep, "/"), fs.readFileSync(path.join(root, file), "utf8")),
);
console.log(violations.join("\n") || `${files.length} files keep to their layers.`);
process.exitCode = violations.length > 0 || files.length === 0 ? 1 : 0;
