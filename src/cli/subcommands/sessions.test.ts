import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../test/support/folders.ts";
import { storedSession } from "../../../test/support/history.ts";
import { sessionDirFor } from "../../history/locate.ts";
import { run } from "./sessions.ts";

function command() {
  const agentDir = scratchFolder();
  const { history } = storedSession(["fix \x1b[2Jthe\nparser", "done"], sessionDirFor(agentDir, "/a"), "/a");
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  const output = async (...args) => {
    write.mockClear();
    expect(await run(args, { agentDir, cwd: "/b" })).toBe(0);
    return write.mock.calls.map(([text]) => text).join("");
  };
  return { output, id: history.getSessionId() };
}

test("lists sessions as inert text or as JSON", async () => {
  const { output, id } = command();
  expect(await output("parser")).toMatch(
    new RegExp(`^fix the parser\n  ${id} · .* · 2 messages · /a\n  fix the parser done\n$`),
  );
  expect(JSON.parse(await output("--json"))).toMatchObject([{ id }]);
  expect(await output("--json", "--here")).toBe("[]\n");
  expect(await output("--help")).toMatch(/^Usage/);
});

test("refuses bad options", async () => {
  const { output } = command();
  await expect(output("--limit", "many")).rejects.toThrow(/whole number/);
});
