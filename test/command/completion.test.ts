import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CLI, newUser } from "../support/user.ts";

const isMissing = (shell) => !process.env.CI && spawnSync(shell, ["--version"]).error !== undefined;

async function inShell(shell, script) {
  const user = await newUser();
  const completion = (await user.belay("completion", shell)).stdout;
  const { stdout, stderr } = spawnSync(shell, ["-c", script(completion)], { encoding: "utf8", env: user.env });
  expect(stderr).toBe("");
  return stdout;
}

test("bash completes commands, flags and choices", async () => {
  const complete = (...words) =>
    `COMP_WORDS=(belay ${words.join(" ")}); COMP_CWORD=${words.length}; _belay; echo "\${COMPREPLY[*]}"`;
  const script = (completion) =>
    [completion, complete("doc"), complete("--sandb"), complete("--sandbox", "r")].join("\n");
  expect(await inShell("bash", script)).toBe("doctor\n--sandbox\nread-only\n");
});

test("bash completes a subcommand's own actions and options", async () => {
  const script = (completion) => `belay() { node ${CLI} "$@"; }\n${completion}
    for line in "auth logo" "sessions --her"; do COMP_WORDS=(belay $line); COMP_CWORD=2; _belay; echo "\${COMPREPLY[*]}"; done`;
  expect(await inShell("bash", script)).toBe("logout\n--here\n");
});

test.skipIf(isMissing("fish"))("fish completes choices", async () => {
  expect(await inShell("fish", (completion) => `${completion}\ncomplete -C "belay --sandbox r"`)).toMatch(/^read-only/);
});

test.skipIf(isMissing("zsh"))("zsh completes choices", async () => {
  const script = (completion) => `
    cat > ~/setup <<'END'\nautoload -U compinit; compinit -u\n${completion}\nEND
    zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell 'source ~/setup; belay() { echo "GOT:$2:" }'
    zpty -w shell $'belay --sandbox r\\t'
    zpty -r shell seen '*GOT:r*:*'; zpty -d shell; print -r -- $seen`;
  expect(await inShell("zsh", script)).toContain("GOT:read-only:");
});
