import { execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { GIT } from "../support/checkpoints.ts";
import { storedSession } from "../support/history.ts";
import { bash, call } from "../support/model-server.ts";
import { BROWSERS, badNetwork, PHONE, useBrowser } from "./browsers.ts";
import { ask, clientOf, held, hostingUser, hostPidsOf, serve } from "./command.ts";
import { hasTmux, terminalOf } from "./tmux.ts";

const HOSTILE = `<img src=x onerror="window.hit=1"><script>window.hit=1</script></div></pre>"'><svg onload=window.hit=1>`;

async function type(page, text, button = "Send") {
  await box(page).fill(text);
  await page.press(button);
}

const box = (page) => page.getByLabel("Prompt", { exact: true });
const write = (file, content) => call("write", { path: file, content });
const outside = (command) => bash(command, { outside: true });

async function confirm(page, action) {
  await page.locator("header").getByRole("button", { name: action }).click();
  await page.locator("dialog").getByRole("button", { name: action }).click();
}

describe.each(BROWSERS)("the page in %s", (browser) => {
  const open = useBrowser(browser);

  test("says why a run failed, even if no reply does", async () => {
    const user = await hostingUser({ replies: [{ text: "" }] });
    const page = await open((await serve(user)).link);
    await type(page, "go");
    await page.shows("empty answer");
    await page.reload();
    await page.shows("empty answer");
  });

  test("a first prompt can ask a question, and a refused one comes back in the same session", async () => {
    const ask = `export default (pi) => pi.registerCommand("ask", { handler: (_, { ui }) => ui.confirm("Sure?", "") })`;
    const user = await hostingUser({ config: { "extensions/ask.ts": ask } });
    const page = await open((await serve(user, ["--port", "0"], { env: { TEST_KEY: "" } })).link);
    await type(page, "/ask");
    await page.press("Yes");
    await page.getByRole("link", { name: "New session" }).click();
    await page.getByLabel("Folder").waitFor();
    for (const _attempt of [1, 2]) {
      await type(page, "go");
      await page.getByRole("alert").getByText(/key/i).waitFor();
    }
    expect([await box(page).inputValue(), (await user.ps()).length]).toEqual(["go", 2]);
  });

  test("keeps the warnings from start-up, and the terminal's commands from the model", async () => {
    const user = await hostingUser({
      files: { ".pi/settings.json": {} },
      settings: { compaction: { keepRecentTokens: 1 } },
    });
    const page = await open((await serve(user)).link);
    await type(page, "go");
    await page.shows("done");
    await page.shows("is not trusted");
    await type(page, "/tree");
    await page.shows("There is no /tree here");
    await type(page, "!git rebase -i");
    await page.shows("The page has no terminal");
    await type(page, " /tree");
    await expect.poll(() => page.locator(".prose").count()).toBe(2);
    await page.locator("footer .idle").waitFor();
    await type(page, "/compact briefly");
    await page.shows("Earlier messages were summarized");
    expect([user.model.requests.length, JSON.stringify(user.model.summaries)]).toEqual([
      2,
      expect.stringContaining("briefly"),
    ]);
  });

  test("asks for the commands once for each word", async () => {
    const page = await open((await serve(await hostingUser())).link);
    await page.evaluate(() => {
      const { send } = WebSocket.prototype;
      window.asked = 0;
      WebSocket.prototype.send = function (bytes) {
        if (new TextDecoder().decode(bytes).includes("get_commands")) window.asked++;
        send.call(this, bytes);
      };
    });
    await box(page).pressSequentially("/compa");
    await expect.poll(() => page.getByRole("option").first().innerText()).toContain("/compact");
    expect(await page.evaluate(() => window.asked)).toBe(1);
  });

  test("opens a long session at its end, and shows earlier parts on request", async () => {
    const user = await hostingUser();
    const said = Array.from({ length: 300 }, (_, index) => `said ${index}.`);
    const { history } = storedSession(said, path.join(user.agentDir, "sessions/long"), user.cwd);
    history.close();
    const { link, url } = await serve(user);
    const page = await open(link);
    await page.getByRole("link", { name: /said 0/ }).click();
    await page.shows("said 299.");
    const shown = () => page.locator(".transcript > *").allInnerTexts();
    expect(await shown()).toEqual(said.slice(100));
    await page.press("Show earlier");
    await type(page, "more");
    await expect.poll(shown).toEqual([...said, "more", "done"]);

    await page.goto(`${url}/#session=missing`);
    await page.shows("No session has an id");
    expect(await page.locator("main :is(button, textarea):visible").count()).toBe(0);
  });

  test("prompts, steers, aborts, shows the diff and undoes, on a phone", async () => {
    const edit = held(bash("echo two > a.txt; echo started; until [ -e $TMPDIR/end ]; do sleep 0.05; done"));
    const replies = [edit, "- [x] **changed** it", { text: "a long answer", hang: true }];
    const user = await hostingUser({ replies, files: { "a.txt": "one\n" } });
    const page = await open((await serve(user)).link, PHONE);
    await page.shows("No sessions yet");
    expect(page.url()).not.toContain("token");
    await page.getByText("New session").first().click();
    await type(page, "change it");
    await page.shows("working");
    await type(page, "carefully", "Steer");
    await page.shows("queued: carefully");
    edit.release();
    await page.locator("samp", { hasText: /^started$/ }).waitFor();
    fs.writeFileSync(path.join(user.tmp, "end"), "");
    await page.locator("strong", { hasText: "changed" }).waitFor();
    expect(await page.locator(".prose li").innerText()).toBe("☑ changed it");
    expect(user.sent("user")).toEqual(["change it", "carefully"]);

    await page.shows("idle");
    await page.press("Diff");
    expect(await page.locator("dialog .diff").innerText()).toMatch(/one\n+two/);
    await page.press("Close");

    await type(page, "go on");
    await page.shows("a long answer");
    await page.press("Stop");
    await page.shows("Stopped.");

    await confirm(page, "Undo");
    await page.shows("Restored 1 file.");
    expect([user.read("a.txt"), await box(page).inputValue()]).toEqual(["one\n", "change it"]);
    await confirm(page, "Redo");
    await expect.poll(() => user.read("a.txt")).toBe("two\n");
    await page.getByLabel("Sessions").last().click();
    await page.getByRole("link", { name: /change it.*unfinished/ }).waitFor();
  });

  test("quick taps answer one question only, and typed words refuse the next", async () => {
    const replies = [outside("touch ../one"), outside("touch ../two"), "done"];
    const user = await hostingUser({ replies });
    const page = await open((await serve(user)).link);
    await type(page, "go");
    // The next question's first button is pressed in the very moment that it appears.
    await page.shows("touch ../one");
    await page.evaluate(() =>
      new MutationObserver((changes) => {
        for (const { addedNodes } of changes)
          if (addedNodes[0]?.className === "question") addedNodes[0].querySelector("button").click();
      }).observe(document.body, { childList: true, subtree: true }),
    );
    await page.press("No");
    await page.getByLabel("Question").getByText("touch ../two").waitFor();
    await type(page, "no, stay inside", "Steer");
    await page.locator(".prose").getByText("done").waitFor();
    expect([user.has("../one"), user.has("../two"), user.sent("user")]).toEqual([
      false,
      false,
      ["go", "no, stay inside"],
    ]);
  });

  test("hostile text stays text, everywhere, and does not widen the page", async () => {
    const markdown = `${HOSTILE}\n\n[link](javascript:window.hit=1) ![image](/leak) ${"w".repeat(300)}`;
    const writing = call("write", { path: "<img src=x onerror=window.hit=1>.txt", content: HOSTILE });
    const replies = [
      { thinking: HOSTILE, text: markdown, ...writing },
      "written",
      bash(`# ${HOSTILE}`, { outside: true }),
    ];
    const user = await hostingUser({ replies });
    const { link, url } = await serve(user);
    const session = await (await clientOf(link)).create({ name: HOSTILE });
    await ask(session, HOSTILE);
    await session.send({ type: "prompt", message: "again" });

    // Without the page's content policy, so that the escaping alone is tested.
    const page = await open(link, { ...PHONE, bypassCSP: true });
    const requests = [];
    page.on("request", (request) => request.url().endsWith("/v1/ws") || requests.push(request.url()));
    await page.getByRole("link", { name: /<img src=x.*waiting for you/ }).click();
    await page.getByLabel("Question").getByText(HOSTILE).waitFor();
    await session.send({ type: "steer", message: HOSTILE });
    await page.shows("queued: <img");
    const overflow = () =>
      [document.body, ...document.querySelectorAll(".scroller, footer")].map(
        (node) => node.scrollWidth - node.clientWidth,
      );
    expect(await page.evaluate(overflow)).toEqual([0, 0, 0]);
    await page.press("Stop");
    await page.shows("Stopped.");
    await page.press("Diff");
    await page.locator("dialog").getByText(HOSTILE).waitFor();
    expect(await page.locator("body :is(img, script, svg, a[href^=javascript])").count()).toBe(0);
    expect([await page.evaluate("window.hit"), requests]).toEqual([undefined, []]);
    expect((await fetch(url)).headers.get("content-security-policy")).toContain("default-src 'none'");
  });

  test("asks for the token, and goes on by itself after the server is killed", async () => {
    const user = await hostingUser({ replies: [{ thinking: "hm", text: "before" }, "after"] });
    const { run, url, token, port } = await serve(user);
    const page = await open(url);
    for (const attempt of ["wrong", token]) {
      await page.getByLabel("Token").fill(attempt);
      await page.press("Connect");
      await page.shows(attempt === token ? "No sessions yet" : "The token is missing or wrong");
    }
    await box(page).fill("first");
    await page.keyboard.press("Enter");
    await page.shows("before");
    await page.getByText("Thinking: hm").click();
    run.child.kill("SIGKILL");
    await page.shows("Reconnecting");
    await box(page).fill("second");
    await page.keyboard.press("Enter");
    await serve(user, ["--port", port, "--keep-token"]);
    await page.shows("after");
    expect(await page.locator(".transcript").innerText()).toMatch(
      /^first\s+Thinking: hm\s+hm\s+before\s+second\s+after\s*$/,
    );
  });

  test("a message that a cut network kept back shows as unsent, and survives a reload", async () => {
    const user = await hostingUser({ replies: ["one", "two", "three"] });
    const network = await badNetwork(await serve(user));
    const page = await open(network.link);
    await type(page, "first");
    await page.shows("one");
    const address = page.url();
    network.become("cut");
    await page.shows("Reconnecting");
    await type(page, "second");
    await page.shows("Not sent yet");
    await page.goto("about:blank");
    network.become("up");
    await page.goto(address);
    await page.locator(".outbox").getByText("second").waitFor();
    await page.locator("footer .idle").waitFor();
    expect(user.model.requests.length).toBe(1);
    await page.press("Send now");
    await page.shows("two");

    // One that did arrive is not offered again.
    const third = "third".repeat(200);
    network.loseAnswerTo(third.length);
    await type(page, third);
    await expect.poll(() => user.sent("user")).toEqual(["first", "second", third]);
    await page.goto("about:blank");
    network.become("up");
    await page.goto(address);
    await page.shows("three");
    expect(await page.locator(".outbox").innerText()).toBe("");
  });

  test("a silent cut shows long before the lease ends, and hides the answer buttons", async () => {
    const user = await hostingUser({ replies: [outside("true"), "done"] });
    const network = await badNetwork(await serve(user, ["--port", "0", "--lease", "3600"]));
    const page = await open(network.link);
    await type(page, "go");
    await page.button("No").waitFor();
    network.become("silent");
    await page.locator("footer .offline").waitFor();
    expect(await page.button("No").count()).toBe(0);
    network.become("up");
    await page.press("No");
    await page.shows("done");
  });

  test("undo names the prompt and its files, and every tab offers the same redo", async () => {
    const user = await hostingUser({ replies: [write("a.txt", "1"), "wrote a", write("b.txt", "2"), "wrote b"] });
    const page = await open((await serve(user)).link);
    await type(page, "make a");
    await page.shows("1 file changed");
    const other = await page.newTab(page.url());
    await other.shows("wrote a");
    await type(other, "make b");
    await other.shows("1 file changed");
    await other.press("Diff");
    await other.locator("dialog").getByText("b.txt").waitFor();

    await page.bringToFront();
    await page.shows("wrote b");
    await page.press("Undo");
    expect(await page.locator("dialog").innerText()).toMatch(/make b.*b\.txt/s);
    await page.press("Undo");
    await expect
      .poll(() => other.locator("main, dialog").allInnerTexts())
      .toEqual([expect.not.stringMatching(/b\.txt|wrote b|file changed/)]);
    await other.button("Redo").waitFor();
    await page.shows("Restored 1 file");
    await confirm(page, "Undo");
    await expect.poll(() => box(page).inputValue()).toBe("make a\n\nmake b");
    expect([user.has("a.txt"), user.has("b.txt")]).toEqual([false, false]);
    await page.reload();
    for (const [file, left] of [
      ["a.txt", "make b"],
      ["b.txt", ""],
    ]) {
      await confirm(page, "Redo");
      await expect.poll(() => box(page).inputValue()).toBe(left);
      expect(user.has(file)).toBe(true);
    }
    await page.button("Redo").waitFor({ state: "hidden" });
  });

  test("a file that may be someone else's can be unticked", async () => {
    const user = await hostingUser({
      replies: [bash("touch ours theirs"), "done"],
      settings: { sandbox: { mode: "off" } },
    });
    const page = await open((await serve(user)).link);
    await type(page, "go");
    await page.shows("2 files changed");
    await page.press("Undo");
    await page.getByRole("checkbox", { name: "theirs" }).uncheck();
    await page.press("Undo");
    await page.shows("Left as they are: theirs");
    expect(["ours", "theirs"].map(user.has)).toEqual([false, true]);
  });

  test("undo leaves a commit alone unless git's box is ticked", async () => {
    const commit = (name) => bash(`touch ${name}; ${GIT} add -A; ${GIT} commit -qm ${name}`);
    const user = await hostingUser({ replies: [commit("ticked"), "one", commit("unticked"), "two"] });
    const git = (words) => execSync(`${GIT} ${words}`, { cwd: user.cwd, env: user.env, encoding: "utf8" });
    git("init -q");
    git("commit -q --allow-empty -m first");
    const page = await open((await serve(user)).link, PHONE);
    await page.getByText("New session").first().click();
    for (const [name, log] of [
      ["ticked", "first\n"],
      ["unticked", "unticked\nfirst\n"],
    ]) {
      await type(page, `commit ${name}`);
      await page.shows("1 file changed");
      await page.press("Undo");
      const gitBox = page.getByRole("checkbox", { name: "Put git back too" });
      expect(await gitBox.isChecked()).toBe(false);
      expect((await gitBox.boundingBox()).height).toBeLessThan(30);
      await page.shows("moved the branch");
      await gitBox.setChecked(name === "ticked");
      await page.press("Undo");
      await page.shows("Restored 1 file");
      expect([user.has(name), git("log --format=%s")]).toEqual([false, log]);
    }
  });

  test("/agents lists sub-agents, shows their work, steers one and stops another", async () => {
    const report = held("reported");
    const start = call("subagent", { tasks: [{ task: "make alpha" }, { task: "make beta" }], background: true });
    function reply({ messages }) {
      const [, name] = /make (alpha|beta)/.exec(JSON.stringify(messages[1])) ?? [];
      if (messages.some(({ role }) => role === "assistant")) return name ? report() : "noted";
      return name ? bash(`echo '<b>${name}' > ${name}.txt; printf '\\0' > z.bin`) : start;
    }
    const user = await hostingUser({ replies: [reply] });
    const page = await open((await serve(user, ["--port", "0", "--tools", "+subagent"])).link);
    await type(page, "delegate");
    await page.shows("noted");
    await expect.poll(() => user.model.requests.length).toBe(6);
    await type(page, "/agents");
    await page.locator(".notice", { hasText: /1\. agent: working.*alpha\n2\. agent: working.*beta/ }).waitFor();
    await type(page, "/agents 1 diff");
    await page.locator("details", { hasText: "alpha.txt" }).locator(".added", { hasText: "<b>alpha" }).waitFor();
    await page.shows('Binary or large file "z.bin"');
    await type(page, "/agents 1 steer be brief");
    await page.shows("will read that before its next step");
    await type(page, "/agents 2 stop");
    await page.shows("2. agent: stopped");
    report.release();
    await expect.poll(() => user.has("alpha.txt")).toBe(true);
    expect([user.has("beta.txt"), JSON.stringify(user.model.requests)]).toEqual([
      false,
      expect.stringContaining("be brief"),
    ]);
  });

  test("/cost describes the session, and /clear leads to a new one", async () => {
    const user = await hostingUser();
    const page = await open((await serve(user)).link);
    await type(page, "go");
    await page.shows("done");
    await type(page, "/cost");
    await page.locator("dialog", { hasText: /test\/first.*1 prompt.*Cost/s }).waitFor();
    await page.press("Close");
    await type(page, "/clear");
    await page.getByLabel("Folder").waitFor();
    expect(user.model.requests).toHaveLength(1);
  });

  test("an undo is refused if another prompt came while its dialog was open", async () => {
    const user = await hostingUser({ replies: [write("a.txt", "1"), "done", write("b.txt", "2"), "done"] });
    const { link } = await serve(user);
    const session = await (await clientOf(link)).create();
    await ask(session, "make a");
    const page = await open(link);
    await page.getByRole("link", { name: /make a/ }).click();
    await page.press("Undo");
    await page.locator("dialog").waitFor();
    await ask(session, "make b");
    await page.press("Undo");
    await page.shows("moved on");
    expect([user.has("a.txt"), user.has("b.txt")]).toEqual([true, true]);
  });

  test("a compaction changes neither the title nor what can be read", async () => {
    const user = await hostingUser({ replies: ["one", "two"], settings: { compaction: { keepRecentTokens: 1 } } });
    const page = await open((await serve(user)).link);
    for (const [prompt, reply] of [
      ["the task", "one"],
      ["more", "two"],
    ]) {
      await type(page, prompt);
      await page.shows(reply);
      await page.locator("footer .idle").waitFor();
    }
    await type(page, "/compact");
    await page.shows("Earlier messages were summarized");
    const said = () => page.locator(".transcript :is(.user, .prose):visible").allInnerTexts();
    expect(await said()).toEqual(["the task", "one", "more", "two"]);
    await page.reload();
    await page.shows("Earlier messages were summarized");
    expect([await page.locator("main h2").innerText(), await page.locator("nav .title").innerText()]).toEqual([
      "the task",
      "the task",
    ]);
    await page.press("Show earlier");
    await expect.poll(said).toEqual(["the task", "one", "more", "two"]);
  });

  test("a run that a restart or a limit cut short says so, and goes on from the page", async () => {
    const user = await hostingUser({ replies: [{ text: "half", hang: true }, bash("true"), "the rest"] });
    const { run, link, port } = await serve(user);
    const page = await open(link);
    await type(page, "go");
    await page.shows("half");
    run.child.kill("SIGKILL");
    await run.ended;
    await serve(user, ["--port", port, "--keep-token", "--max-turns", "1"]);
    await page.locator("nav .unfinished").waitFor();
    await page.shows("ended before the model had finished");
    await page.press("Continue");
    await page.shows("Stopped after 1 turn");
    expect(await page.locator("main").innerText()).not.toContain("belay -c");
    await page.press("Continue");
    await page.shows("the rest");
    await page.locator("footer .idle").waitFor();
  });

  test("a dead host's question has no buttons", async () => {
    const user = await hostingUser({ replies: [outside("true")] });
    await user.belay("--detach", "the task");
    const [host] = hostPidsOf(user);
    const page = await open((await serve(user)).link);
    await page.getByRole("link", { name: /the task/ }).click();
    await page.button("No").waitFor();
    process.kill(host, "SIGKILL");
    await page.button("Open again").waitFor();
    expect([await page.button("No").count(), await page.button("Stop").count()]).toEqual([0, 0]);
  });

  test("the list searches, renames and closes, and opening a session does not make it new", async () => {
    const user = await hostingUser();
    for (const said of [
      ["about cats", "they purr"],
      ["about dogs", "they bark"],
    ]) {
      const { history } = storedSession(said, path.join(user.agentDir, "sessions/old"), user.cwd);
      history.close();
      fs.utimesSync(history.getSessionFile(), 1e9, 1e9);
    }
    const page = await open((await serve(user)).link);
    const row = page.locator("nav li", { hasText: "about dogs" });
    const age = (await row.locator("small").innerText()).split(" · ").at(-1);
    await row.getByRole("link").click();
    await row.locator(".idle").waitFor();
    expect([age === "just now", await row.locator("small").innerText()]).toEqual([false, expect.stringContaining(age)]);

    await page.getByLabel("Search").fill("bark");
    await expect.poll(() => page.locator("nav .title").allInnerTexts()).toEqual(["about dogs"]);
    await page.press("Rename or close");
    await page.locator("dialog").getByLabel("Name").fill("Dogs");
    await page.press("Rename");
    await expect.poll(() => page.locator("nav .title, main h2").allInnerTexts()).toEqual(["Dogs", "Dogs"]);
    await page.press("Rename or close");
    await page.press("Close session");
    await page.button("Open again").waitFor();
    expect(await user.ps()).toEqual([]);
  });

  test("an old link signs no tab out, and New session keeps its folder over a reload", async () => {
    const user = await hostingUser({ files: { "inner/a.txt": "" } });
    const { link, url } = await serve(user);
    const page = await open(link);
    await page.getByLabel("Folder").fill("inner");
    await box(page).fill("go");
    const late = await page.newTab(`${url}/#token=the-token-of-an-earlier-server`);
    await late.shows("No sessions yet");
    await page.bringToFront();
    await page.reload();
    await page.press("Send");
    await page.shows("done");
    expect(await user.ps()).toMatchObject([{ cwd: path.join(user.cwd, "inner"), firstMessage: "go" }]);
  });

  test("a selection outlasts streaming, and code and replies can be copied", async () => {
    const text = `Select these words ${"and more ".repeat(20)}\n\n\`\`\`js\nconst a = 1;\n\`\`\`\n\nThe end`;
    const resumed = held();
    const user = await hostingUser({ replies: [{ text, between: resumed }] });
    const page = await open((await serve(user)).link);
    await type(page, "go");
    await page.shows("Select these words");
    await page
      .locator(".prose p")
      .evaluate(({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 7, firstChild, 18));
    resumed.release();
    await page.shows("The end");
    await page.locator("footer .idle").waitFor();
    expect(await page.evaluate(() => String(getSelection()))).toBe("these words");

    await page.evaluate(() => {
      window.copied = [];
      navigator.clipboard.writeText = async (copy) => copied.push(copy);
    });
    await page.press("Copy");
    await page.press("Copy the reply");
    expect(await page.evaluate("copied")).toEqual(["const a = 1;", text]);
  });

  test("a phone shows file names, tab-indented diffs and a long command's buttons", async () => {
    const file = `${"a-long-folder/".repeat(9)}name.go`;
    const edit = call("edit", { path: file, edits: [{ oldText: "return total", newText: "return subtotal" }] });
    const replies = [edit, outside(`echo ${"very long ".repeat(400)}`)];
    const user = await hostingUser({ replies, files: { [file]: "func f() {\n\t\t\t\treturn total\n}\n" } });
    const page = await open((await serve(user)).link, PHONE);
    await page.getByRole("link", { name: "New session" }).click();
    await type(page, "go");
    await page.button("Cancel").waitFor();
    const isOnScreen = (node) => {
      const { left, top, right, bottom } = node.getBoundingClientRect();
      return [
        [left + 4, top + 4],
        [right - 4, bottom - 4],
      ].every(([x, y]) => node.contains(document.elementFromPoint(x, y)));
    };
    for (const label of ["Yes, this once", "No", "Cancel"])
      expect(await page.button(label).evaluate(isOnScreen), label).toBe(true);
    await page.press("Stop");
    await page.shows("Stopped.");
    const name = page.locator(".path").getByText("name.go");
    await name.evaluate((node) => node.scrollIntoView({ block: "center" }));
    expect(await name.evaluate(isOnScreen)).toBe(true);
    const rows = await page
      .locator(".diff > code > span")
      .evaluateAll((all) =>
        all.map((row) => [row.dataset.line, row.querySelector("mark")?.textContent ?? "", row.offsetHeight < 30]),
      );
    expect(rows).toEqual([
      ["1", "", true],
      ["2", "total", true],
      ["2", "subtotal", true],
      ["3", "", true],
    ]);
  });

  test("the title and a notification tell when a session waits or ends", async () => {
    const first = held(outside("true"));
    const user = await hostingUser({ replies: [first, "done"] });
    const { link } = await serve(user);
    const page = await open(link);
    await type(page, "the task");
    await expect.poll(() => page.title()).toBe("Working · the task");
    await page.evaluate(() => {
      window.notified = [];
      document.hasFocus = () => false;
      window.Notification = class {
        static permission = "granted";
        constructor(title, { body }) {
          notified.push(`${title}: ${body}`);
        }
      };
    });
    first.release();
    await expect.poll(() => page.title()).toBe("Waiting for you · the task");
    // It is also told of a session that it no longer shows.
    await page.getByRole("link", { name: "New session" }).click();
    const client = await clientOf(link);
    const session = await client.open((await client.list())[0].id);
    await session.send({ type: "extension_ui_response", id: session.state.questions[0].id, cancelled: true });
    await expect.poll(() => page.title()).toBe("Done · the task");
    expect(await page.evaluate("notified")).toEqual(["Waiting for you: the task", "Done: the task"]);
    await page.getByRole("link", { name: /the task/ }).click();
    await expect.poll(() => page.title()).toBe("the task");
  });

  test("a first prompt can have a model, a thinking level, a file and an image, and commands complete", async () => {
    const files = { "src/my cart.js": "const total = 42;\n", "other.txt": "", ".pi/prompts/tidy.md": "Tidy up." };
    const user = await hostingUser({ files, model: { reasoning: true }, settings: { defaultModel: "second" } });
    const page = await open((await serve(user)).link);
    await page.press("Model");
    await page.locator("dialog").getByLabel("Model", { exact: true }).selectOption("test/first");
    await page.locator("dialog").getByLabel("Thinking", { exact: true }).selectOption("high");
    await page.press("Done");
    await box(page).pressSequentially("look at @crt");
    await page.getByRole("option", { name: "my cart.js" }).waitFor();
    await page.keyboard.press("Enter");
    // A photo that is too large for a model, pasted.
    await box(page).evaluate(async (field) => {
      const canvas = Object.assign(document.createElement("canvas"), { width: 4000, height: 100 });
      const photo = new File([await new Promise((resolve) => canvas.toBlob(resolve))], "a.png", { type: "image/png" });
      field.dispatchEvent(Object.assign(new Event("paste"), { clipboardData: { files: [photo], getData: () => "" } }));
    });
    await page.button("Remove the image").waitFor();
    await page.press("Send");
    await page.shows("done");
    expect(await page.locator(".user img").evaluate((image) => image.naturalWidth)).toBe(2000);
    expect(user.model.requests).toMatchObject([{ model: "first", reasoning_effort: "high" }]);
    expect(user.sent("user")[0]).toMatch(/^look at @"src\/my cart.js" .*total = 42/s);
    expect(JSON.stringify(user.model.requests[0])).toContain("data:image/jpeg;base64,");

    // What a notice advises is there to be had.
    await page.shows("/trust");
    await type(page, "/trust");
    await expect
      .poll(async () => {
        await box(page).fill("");
        await box(page).fill("/tid");
        return page
          .getByRole("option", { name: "/tidy" })
          .waitFor({ timeout: 500 })
          .then(() => true);
      })
      .toBe(true);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expect.poll(() => user.sent("user").at(-1)).toBe("Tidy up.");
  });

  test.skipIf(!hasTmux)("start, detach, kill the terminal, attach from another, answer in the browser", async () => {
    const midTurn = held(bash("echo inside"));
    const replies = [midTurn, bash("echo allowed > ../outside.txt", { outside: true }), "all done"];
    const user = await hostingUser({ replies });
    const first = terminalOf(user, ["the task"]);
    await expect.poll(() => user.model.requests.length).toBe(1);
    await first.enter("/detach");
    await first.shows("Detaching when");
    midTurn.release();
    await first.shows("belay attach");
    first.kill();

    await expect.poll(async () => (await user.belay("ps")).stdout).toContain("waiting for you");
    const second = terminalOf(user, ["attach"]);
    await second.shows("outside the sandbox?");
    const page = await open((await serve(user)).link);
    await page.getByRole("link", { name: /the task.*waiting for you/ }).click();
    await page.press("Yes, this once");
    await Promise.all([page.shows("all done"), second.shows("all done")]);
    expect(user.read("../outside.txt")).toBe("allowed\n");
    await expect.poll(second.text).not.toContain("Yes, this once");
  });
});
