import { describe, expect, test } from "vitest";
import { GIT, workspace } from "../../test/support/checkpoints.ts";
import { confinedBench, MECHANISMS } from "../../test/support/confined.ts";

const STATE = "git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD main release; git status --short";

describe.each(["snapshots", ...MECHANISMS.slice(0, 1)])("with %s", (mechanism) => {
  function repository() {
    const bench = mechanism === "snapshots" ? undefined : confinedBench(mechanism);
    const w = workspace({}, { cwd: bench?.cwd });
    w.sh(`git init -qb release; echo 1 > v; git add v; ${GIT} commit -qm one; git checkout -qb main`);
    w.sh(
      `echo 2 > v; touch new; git add .; ${GIT} commit -qm two; git pack-refs --all; echo 1 > staged; git add staged`,
    );
    async function run(command, meanwhile = "true") {
      const recording = await (bench ? w.open().begin() : w.beginCommand());
      bench?.owner.record(recording.target());
      if (bench) expect(await bench.run(command)).toMatchObject({ exitCode: 0 });
      else w.sh(command);
      await (bench ? bench.owner.stopRecording() : (await recording.snapshots()).afterCommand());
      w.sh(meanwhile);
      return { id: recording.id, ...(await recording.finish()) };
    }
    return { ...w, run, state: () => w.sh(STATE) };
  }

  test.each([
    ["a commit", `echo 3 > v; ${GIT} commit -qam three`, /moved the branch main from commit \w{7} to/],
    ["a switch", "git checkout -q release", /switched HEAD from main to release/],
    [
      "a commit on another branch",
      `git checkout -q release; ${GIT} commit -qm x`,
      /to release, and moved the branch release/,
    ],
    ["a new branch", `git checkout -qb fix/it; ${GIT} commit -qm x`, /from main to fix\/it/],
    ["a detached HEAD", "git checkout -q --detach release", /from main to \w{7}\./],
    ["a reset and a collection", "git reset -q --hard release; git gc -q", /moved the branch main/],
  ])("%s is announced, put back on request, and made again by redo", async (_, command, words) => {
    const w = repository();
    const before = w.state();
    const { id, movedGit } = await w.run(command);
    const after = w.state();
    expect([movedGit, (await w.rewinder().outlook([id])).git]).toEqual([
      true,
      { summary: expect.stringMatching(words), canGoBack: true },
    ]);
    expect((await w.undo(id)).notes).toEqual([expect.stringContaining("belay undo --git")]);
    expect(w.state().split("\n").slice(0, 4)).toEqual(after.split("\n").slice(0, 4));
    await w.rewinder().amend([id], { git: true });
    expect(w.state()).toBe(before);
    await w.redo(id, { git: true });
    expect(w.state()).toBe(after);
  });

  test.each(["before the prompt ends", "afterwards"])("a branch that the user moved %s stays", async (when) => {
    const w = repository();
    const commit = `${GIT} commit -q --allow-empty -m`;
    const { id } = await w.run(`${commit} run`, when === "afterwards" ? "true" : `${commit} user`);
    if (when === "afterwards") w.sh(`${commit} user`);
    expect((await w.undo(id, { git: true })).notes).toEqual([expect.stringContaining("Someone has moved git since")]);
    expect(w.sh("git log -1 --format=%s")).toBe("user\n");
  });

  test("the user's own commit and switch are not the run's, but undo says where the files land", async () => {
    const w = repository();
    const { id, movedGit } = await w.run("git status; touch made", `${GIT} commit -qm user`);
    w.sh("git checkout -q release");
    expect([movedGit, (await w.undo(id)).notes]).toEqual([
      undefined,
      [expect.stringMatching(/branch main, but release/)],
    ]);
  });

  test.skipIf(mechanism === "snapshots").each([".git/objects", ".git"])("a deleted %s comes back", async (name) => {
    const w = repository();
    const before = w.state();
    await w.undo((await w.run(`rm -rf ${name} || true`)).id);
    expect([w.state(), w.sh("git fsck --no-dangling")]).toEqual([before, ""]);
  });

  const WORK = `${STATE}; git stash list; git worktree list; git status | grep -i 'rebas\\|merg' || true`;
  const CONFLICT = `git checkout -q release; echo 9 > v; ${GIT} commit -qam other; git checkout -q main`;

  test.each([
    ["a staged rename", "true", "git mv v w", /changed what is staged/],
    ["a popped stash", `${GIT} stash -q; echo 3 > v; ${GIT} stash -q`, "git stash pop -q", /dropped a stash/],
    ["cleared stashes", `${GIT} stash -q`, "git stash clear", /dropped a stash/],
    ["a merge with a conflict", CONFLICT, `! ${GIT} merge release`, /left a merge unfinished/],
    ["a rebase with a conflict", CONFLICT, `! ${GIT} rebase release`, /left a rebase unfinished/],
    ["an aborted merge", `${CONFLICT}; ! ${GIT} merge release`, "git merge --abort", /ended the merge/],
  ])("%s goes back, also after git status, and comes again", async (name, setUp, command, words) => {
    const w = repository();
    w.sh(setUp);
    const before = w.sh(WORK);
    const { id } = await w.run(command);
    const after = w.sh(`touch new; ${WORK}`);
    const choices = { git: mechanism === "snapshots" || name.includes("rebase") };
    expect((await w.rewinder().outlook([id])).git?.canGoBack).toBe(choices.git);
    expect((await w.undo(id, choices)).notes).toEqual([expect.stringMatching(words)]);
    expect(w.sh(WORK)).toBe(before);
    await w.redo(id, choices);
    expect(w.sh(WORK)).toBe(after);
  });

  test.each(["git add later", `${GIT} commit -qm user`])("the index stays after the user's %s", async (command) => {
    const w = repository();
    const { id } = await w.run("git rm -q v");
    const index = w.sh(`touch later; ${command}; git ls-files`);
    expect((await w.undo(id, { git: true })).notes).toEqual([expect.stringContaining("Someone has moved git since")]);
    expect(w.sh("git ls-files")).toBe(index);
  });

  test("a refreshed index and a new stash are not worth a word", async () => {
    const w = repository();
    expect((await w.run(`touch -d 2020-01-01 v; git status; ${GIT} stash -q; git stash apply -q`)).movedGit).toBe(
      undefined,
    );
  });

  test.skipIf(mechanism === "snapshots").each([
    ["added", "true", "git worktree add -q side release"],
    ["removed", "git worktree add -q side release", "git worktree remove side"],
  ])("git's record of a worktree that was %s goes back with its files", async (_, setUp, command) => {
    const w = repository();
    const before = w.sh(`${setUp}; ${WORK}`);
    await w.undo((await w.run(command)).id);
    expect(w.sh(WORK)).toBe(before);
  });

  test.skipIf(mechanism === "snapshots")("a repository that was cloned anew comes back whole", async () => {
    const w = repository();
    const inside = "cd lib; git log --all --oneline; git config -l --local; git fsck --no-dangling";
    const before = w.sh(
      `git clone -q . lib; (cd lib; ${GIT} commit -qm unpushed --allow-empty; git config user.name b); ${inside}`,
    );
    await w.undo((await w.run("rm -rf lib; git clone -q --no-local . lib")).id);
    expect(w.sh(inside)).toBe(before);
  });

  test
    .skipIf(mechanism === "snapshots")
    .each([
      "git tag -d packed/v1 loose",
      "git tag -d packed/v1; git tag packed/v1 release",
      "git tag -f packed/v1 release; git tag new",
      "git remote remove origin; git config user.name other; echo v >> .git/info/exclude",
    ])("tags and settings go back with the files after %s", async (command) => {
    const w = repository();
    const state = "git for-each-ref refs/tags; git config -l --local; cat .git/info/exclude";
    w.sh(`${GIT} tag -am one packed/v1; git pack-refs --all; git tag loose; git remote add origin /elsewhere`);
    const before = w.sh(state);
    const { id } = await w.run(command);
    const after = w.sh(state);
    await w.undo(id);
    expect(w.sh(state)).toBe(before);
    await w.redo(id);
    expect(w.sh(state)).toBe(after);
  });

  const SUBMODULE = "git -c protocol.file.allow=always submodule add -q ./ in";
  const COMMIT = `echo 3 > in/v; ${GIT} -C in commit -qam three`;
  const FORGET = "git reflog expire --expire=now --all; git gc -q --prune=now";

  test("a branch is not moved to a commit that git has collected", async () => {
    const w = repository();
    const { id } = await w.run("git reset -q --hard release");
    w.sh(FORGET);
    expect((await w.undo(id, { git: true })).notes).toEqual([expect.stringContaining("collected")]);
    expect(w.sh("git fsck --no-dangling")).toBe("");
  });

  const JOURNALED = [
    ["a submodule's deleted history", `${SUBMODULE}; ${COMMIT}`, "git rm -qf in; rm -rf .git/modules"],
    ["a new submodule", "true", SUBMODULE],
    ["a tag whose commit was collected", `git tag t $(${GIT} commit-tree -m t HEAD^{tree})`, `git tag -d t; ${FORGET}`],
    ["a removed remote", "git remote add o .; git fetch -q o; git pack-refs --all", "git remote remove o"],
    ["deleted large files", "mkdir -p .git/lfs/objects; touch .git/lfs/objects/a", "rm -r .git/lfs"],
    ["a bisection", `${GIT} commit -qm three`, "git bisect start main release"],
    ["a lock that was left", "true", "touch .git/index.lock"],
  ];

  test.each([
    ["a commit in a submodule", SUBMODULE, COMMIT],
    ["a commit in another worktree", "git worktree add -q in release", COMMIT],
    ["a switch in another worktree", "git worktree add -q in release", "git -C in checkout -q --detach main"],
    ...(mechanism === "snapshots" ? [] : JOURNALED),
  ])("%s goes back, and comes again", async (_, setUp, command) => {
    const w = repository();
    const each = `${STATE} 2>&1; git for-each-ref; git fsck --no-dangling`.replace(" release;", ";");
    const state = () => w.sh(`set +e; ${each}; (cd in && { ${each}; }); ls -d .git/{*.lock,modules/*,lfs/*/*}; true`);
    w.sh(setUp);
    const before = state();
    const { id } = await w.run(command);
    const after = w.sh("git for-each-ref; git -C in rev-parse HEAD || true");
    await w.undo(id, { git: true });
    expect(state()).toBe(before);
    await w.redo(id, { git: true });
    expect(w.sh("git for-each-ref; git -C in rev-parse HEAD || true")).toBe(after);
  });

  test.skipIf(mechanism === "snapshots")("redo leaves the objects that undo brought back", async () => {
    const w = repository();
    const commit = w.sh(`${GIT} commit-tree -m dangling HEAD^{tree}`).trim();
    const { id } = await w.run(FORGET);
    await w.undo(id);
    w.sh(`git branch rescued ${commit}`);
    await w.redo(id);
    expect(w.sh("git fsck --no-dangling")).toBe("");
  });

  test("a new worktree is announced", async () => {
    const w = repository();
    const { id } = await w.run("git worktree add -q side release");
    expect([(await w.undo(id)).notes, w.has("side")]).toEqual([
      [expect.stringContaining(`worktree ${w.cwd}/side`)],
      false,
    ]);
  });
});
