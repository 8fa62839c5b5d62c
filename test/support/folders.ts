import fs from "node:fs";
import path from "node:path";
import { onTestFinished, vi } from "vitest";

/** Writes files under `root`. A value that is neither text nor bytes is written as JSON. */
export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.resolve(root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(
      file,
      typeof content === "string" || ArrayBuffer.isView(content) ? content : JSON.stringify(content),
    );
  }
}

/** A folder that is deleted after the test. It is not under /tmp, which the sandbox leaves writable. */
export function scratchFolder(files = {}) {
  const root = fs.realpathSync(fs.mkdtempSync("/var/tmp/belay-test-"));
  // A process that has just been told to end may still be writing there.
  onTestFinished(() => vi.waitFor(() => fs.rmSync(root, { recursive: true, force: true }), { timeout: 10_000 }));
  writeFiles(root, files);
  return root;
}
