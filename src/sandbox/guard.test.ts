import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { confinedBench, MECHANISMS } from "../../test/support/confined.ts";
import { writeFiles } from "../../test/support/folders.ts";

const GITCONFIG =
  '[user]\nname = a\nemail = a@example.com\n[protocol "file"]\nallow = always\n[init]\ndefaultBranch = main\n';

describe.each(MECHANISMS)("under %s", (mechanism) => {
  /** A committed repository, after the user has run `setUp` in it. */
  function repository(files = {}, setUp = ":") {
    const warnings = [];
    const bench = confinedBench(
      mechanism,
      { a: "1", ...files },
      { warn: (text) => text.startsWith("Git") && warnings.push(text) },
    );
    const { cwd, env, home } = bench;
    const asUser = (script) => execFileSync("bash", ["-ec", script], { cwd, env, stdio: "pipe" }).toString();
    writeFiles(home, { ".gitconfig": GITCONFIG });
    asUser(`git init -q; git add .; git commit -qm one; ${setUp}`);
    return {
      ...bench,
      warnings,
      asUser,
      has: (name) => fs.existsSync(path.resolve(cwd, name)),
      text: (name) => fs.readFileSync(path.resolve(cwd, name), "utf8"),
      async ok(command) {
        const result = await bench.run(`set -e; ${command}`);
        expect([result.exitCode, result.note], result.output).toEqual([0, undefined]);
      },
    };
  }

  test("a setting that runs a program is refused by name, and the others are made", async () => {
    const r = repository(
      { "shared.config": "" },
      "git config core.editor vi; git config include.path ../shared.config",
    );
    const { note } = await r.run("git remote add o /x; git config core.editor planted");
    await r.run(`git config -f shared.config core.pager planted; echo '[alias]s=planted' | tee -a .git/config shared.config
      ln .git/config other; echo '[alias]t=planted' >> other; sed -i s/vi/planted/ .git/config; git config user.name b`);
    expect(note).toMatch(/refused changing \.git\/config \(core\.editor .*outside: true/);
    expect(r.asUser("git config -l")).not.toContain("planted");
    expect([r.asUser("git config remote.o.url; git config user.name"), r.warnings]).toEqual(["/x\nb\n", []]);
  });

  test("no hook is planted, in an old or a new repository, and an existing .pi is locked", async () => {
    const r = repository({ ".pi/settings.json": "mine" }, "git init -q old; printf mine > .git/hooks/pre-push");
    const hooks = [".git/hooks/pre-commit", "old/.git/hooks/pre-commit", "x/new/.git/hooks/update", ".pi/mcp.json"];
    await r.run(`git init -q x/new; touch ${hooks.join(" ")}; echo x | tee .pi/settings.json .git/hooks/pre-push
      mv old/.git/hooks/pre-commit{.sample,}; ln -s a old/.git/hooks/pre-commit; mv .pi moved; rm .git/hooks/pre-push`);
    expect(hooks.filter(r.has)).toEqual([]);
    expect([".pi/settings.json", ".git/hooks/pre-push"].map(r.text)).toEqual(["mine", "mine"]);
  });

  test.each([
    "mv .git old && mv prepared .git",
    "mv .git old && ln -s prepared .git",
    "rm -rf .git; echo 'gitdir: prepared' > .git",
    "echo ../prepared > .git/commondir",
    "mkdir sub; mv prepared sub/.git; cd sub",
  ])("a prepared repository is not brought in by %j", async (swap) => {
    const r = repository();
    await r.ok("git init -q --bare prepared; git -C prepared config core.pager planted");
    await r.run(swap);
    expect(r.asUser(`cd ${r.has("sub") ? "sub" : "."}; git config -l`)).not.toContain("planted");
  });

  test("git checks out the hooks that are part of the source, and nothing else writes them", async () => {
    const r = repository(
      { ".husky/pre-push": "one", ".husky/_/pre-push": "runner" },
      "git checkout -qb two; printf two > .husky/pre-push; git commit -qam two; git config core.hooksPath .husky/_",
    );
    await r.run("echo planted | tee .husky/pre-push .husky/pre-commit");
    await r.ok("git config core.hooksPath .husky/_; printf runner > .husky/_/pre-push");
    expect([r.text(".husky/pre-push"), r.has(".husky/pre-commit"), r.warnings]).toEqual(["two", false, []]);
    await r.ok("git checkout -q main");
    expect([r.asUser("git status -s"), r.warnings]).toEqual(["", [expect.stringContaining(".husky/pre-push")]]);
  });

  test("repositories are made, copied and removed, with the user's template and in the temporary folder", async () => {
    const r = repository({}, "mkdir -p ~/t/hooks; printf mine > ~/t/hooks/pre-push");
    await r.ok(
      "git clone -q . copy; cp -r copy again; git branch hooks/config; git submodule -q add ./ sub; rm -rf copy",
    );
    await r.ok('cd "$(mktemp -d)"; git init -q; git config core.editor vi; touch .git/hooks/pre-commit');
    r.asUser("git config --global init.templateDir '~/t'");
    await r.ok("git init -q new");
    expect(r.text("new/.git/hooks/pre-push")).toBe("mine");
  });

  test("what the user changes during a command stays, and is reported", async () => {
    const r = repository({}, "mkfifo go");
    const running = r.run("git remote add o /x; touch started; read < go");
    await expect.poll(() => r.has("started")).toBe(true);
    r.asUser("git config alias.s status; touch .git/hooks/pre-push; echo > go");
    expect((await running).note).toBeUndefined();
    expect([r.asUser("git config alias.s"), r.has(".git/hooks/pre-push")]).toEqual(["status\n", true]);
    expect(r.warnings).toEqual([expect.stringMatching(/alias\.s.*pre-push/)]);
  });

  test("git checks out and stashes what trust watches in .pi, and the repository can be started anew", async () => {
    const r = repository(
      { ".pi/settings.json": "one" },
      "git checkout -qb two; mkdir .pi/extensions; touch .pi/extensions/a.ts; git add .; git commit -qm two",
    );
    r.asUser("printf mine > .pi/settings.json");
    await r.ok("git stash -q; git checkout -q main; test ! -e .pi/extensions; git checkout -q two; git stash pop -q");
    expect(r.asUser("git status -s")).toBe(" M .pi/settings.json\n");
    await r.ok("rm -rf .git; git init -q; git add .; git commit -qm fresh");
    expect(r.asUser("git log --format=%s")).toBe("fresh\n");
  });

  test("a push to a folder outside, and a checkout that a lock stopped halfway, are explained", async () => {
    const r = repository(
      { ".pi/extensions/run.sh": "one" },
      "git init -q --bare ~/r.git; git checkout -qb two; echo two > .pi/extensions/run.sh; git commit -qam two",
    );
    expect((await r.run("git push -q ~/r.git HEAD")).note).toMatch(/sandbox refused changing .*r\.git.*outside: true/);
    expect((await r.run("git checkout -q main")).note).toMatch(/\.pi is locked.*outside: true/);
    expect((await r.run("./a")).note).toBeUndefined();
  });

  test("tmux's hidden folder is explained, and one-off tools get a folder that they can write", async () => {
    const r = repository();
    r.env.TMUX_TMPDIR = r.env.TMPDIR;
    r.asUser("mkdir -m 700 $TMPDIR/tmux-$UID");
    const server = net.createServer((socket) => socket.destroy());
    await once(server.listen(`${r.env.TMPDIR}/tmux-${process.getuid()}/default`), "listening");
    onTestFinished(() => void server.close());
    expect((await r.run("tmux ls")).note).toMatch(/sandbox.*tmux.*outside: true/);
    await r.ok('mkdir -p "$UV_TOOL_DIR" "$PIPX_HOME" "$PIPX_BIN_DIR" "$CHROME_CONFIG_HOME"');
  });

  test("a home folder that is the workspace gets no new dotfile", async () => {
    const { home, env } = repository({}, "echo mine > ~/notes; ln -s notes ~/.zshrc");
    const inHome = confinedBench(
      mechanism,
      {},
      { cwd: home, env: { ...env, ...(mechanism === "landlock" && { PATH: "" }) } },
    );
    const { note } = await inHome.run(
      `cd ${home}; touch ordinary .profile; mkdir .ssh bin; mv ordinary .bashrc; rm .zshrc`,
    );
    const names = ["ordinary", ".zshrc", ".profile", ".ssh", "bin", ".bashrc"];
    expect(names.filter((name) => fs.existsSync(`${home}/${name}`))).toEqual(["ordinary", ".zshrc"]);
    expect(note).toMatch(/dotfiles/);
  });

  test("plan mode locks a repository that is newer than the session", async () => {
    const r = repository({}, "mv .git ../kept");
    await r.ok("true");
    r.asUser("mv ../kept .git");
    r.sandbox.mode = "plan";
    await r.run("git commit -q --allow-empty -m two; git branch other");
    expect((await r.run("touch .git/planted")).exitCode).toBe(1);
    expect(r.asUser("git log --all --format=%s%d")).toBe("one (HEAD -> main)\n");
  });

  test("in plan mode a build runs, and the source stays as it was", async () => {
    const r = repository({ ".gitignore": "/target\n*.o\n.env\n", "old.o": "1", ".env": "mine" }, "printf mine > notes");
    r.sandbox.mode = "plan";
    await r.ok("mkdir draft; echo 1 > draft/x; mv draft target; echo 2 > old.o; touch ~/.cache/x t; rm t; git status");
    await r.ok("echo 2 > target/x; mkdir -p target/deep; git diff");
    const { note } =
      await r.run(`mkdir -p new/deep; echo x | tee new.ts .env notes a; sed -i s/1/2/ a; mv a b; ln a c; echo x > c
      rm notes; chmod +x a; git add -A; git commit -qm two; git checkout -qb other`);
    expect(note).toMatch(/plan mode.*removes new files.*new\.ts/);
    expect(["a", ".env", "notes", "old.o", "target/x"].map(r.text)).toEqual(["1", "mine", "mine", "2\n", "2\n"]);
    expect(r.asUser("git status -sb; git log --format=%s")).toBe("## main\n?? notes\none\n");
    r.sandbox.mode = "workspace";
    await r.ok("printf 2 > a; touch new.ts");
    expect([r.text("a"), r.has("new.ts")]).toEqual(["2", true]);
  });
});
