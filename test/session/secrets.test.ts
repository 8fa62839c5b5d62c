import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { loadMaskingKey, SecretMasker } from "../../src/secrets/masker.ts";
import { bash, call } from "../support/model-server.ts";
import { newUser, PROVIDER_KEY } from "../support/user.ts";

const SECRET = "q8Zr2LmX91vbT7kd";
const RANDOM = "Zq7Lm2Xc9Vb4Nn1Kd8Jf5Hg3Ts6Rw0Pe2YuA";
const JWT = `eyJ${RANDOM}.eyJ${RANDOM}.${RANDOM}`;
const PLACEHOLDER = /MASKED_SECRET_[0-9a-f]{12}/g;

/** A reply made from the first placeholder that the model has been shown. */
const using = (reply) => (request) => reply(JSON.stringify(request.messages).match(PLACEHOLDER)[0]);
const shapes = (user) => user.sent("tool").map((text) => text.replace(PLACEHOLDER, "*"));

function commit(user) {
  const identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    [...identity, "commit", "-qm", "a"],
  ])
    execFileSync("git", args, { cwd: user.cwd, env: user.env });
}

test("a value is masked by any route, also one that a command has just made or that lies outside the project", async () => {
  const made = `printf 'token: %s\\n' $(echo ${RANDOM.toLowerCase()} | rev) > new.yml; cut -d' ' -f2 new.yml`;
  const replies = [bash(`cut -d'"' -f2 a/app.toml`), bash(made), bash("cut -d= -f2 ../other.env"), "done"];
  const user = await newUser({ files: { "a/app.toml": `password = "${SECRET}"\n` }, replies });
  fs.writeFileSync(path.join(user.cwd, "../other.env"), "api_key=h7Kq2mXw9Lp4\n");
  await user.belay("-p", "go");
  expect(shapes(user)).toEqual(["*\n", "*\n", "*\n"]);
});

test("a value is masked when a file in UTF-16 is printed", async () => {
  const files = { ".env": Buffer.from(`\uFEFFDB_PASSWORD=${SECRET}\r\n`, "utf16le") };
  const user = await newUser({ files, replies: [bash("cat .env"), "done"] });
  await user.belay("-p", "go");
  expect(shapes(user)[0].replaceAll(" ", "")).toContain("DB_PASSWORD=*");
});

test("a password that is a word or a number is masked where it is given as one, and can be copied", async () => {
  const files = { ".env": "DB_PASSWORD=sunshine\n", "db.yml": "password: 26059808\n" };
  const copy = using((one) => call("write", { path: ".env.local", content: `DB_PASSWORD=${one}\n` }));
  const user = await newUser({ files, replies: [bash("cat .env db.yml; echo sunshine today"), copy, "done"] });
  await user.belay("-p", "go");
  expect(shapes(user)[0]).toBe("DB_PASSWORD=*\npassword: *\nsunshine today\n");
  expect(user.read(".env.local")).toBe("DB_PASSWORD=sunshine\n");
});

test("a value that was taken out of its file can be put in another, even after a restart", async () => {
  const remove = using((one) => call("edit", { path: ".env", oldText: `DB_PASSWORD=${one}\n`, newText: "" }));
  const put = using((one) => call("write", { path: ".env.local", content: `DB_PASSWORD=${one}\n` }));
  const replies = [call("read", { path: ".env" }), remove, "removed", put, "done"];
  const user = await newUser({ files: { ".env": `DB_PASSWORD=${SECRET}\nPORT=1\n` }, replies });
  await user.belay("-p", "remove it");
  await user.belay("-c", "-p", "put it back");
  expect([user.read(".env"), user.read(".env.local")]).toEqual(["PORT=1\n", `DB_PASSWORD=${SECRET}\n`]);
  expect(JSON.stringify(user.model.requests)).not.toContain(SECRET);
});

test("a value that no file holds any more stays masked when it is used after a restart", async () => {
  const replies = [bash("cat .env && rm .env"), "removed", using((one) => bash(`echo ${one}`)), "done"];
  const user = await newUser({ files: { ".env": `DB_PASSWORD=${SECRET}\n` }, replies });
  await user.belay("-p", "remove it");
  await user.belay("-c", "-p", "show it");
  expect(shapes(user)).toEqual(["DB_PASSWORD=*\n", "*\n"]);
});

test("a value is masked that a job makes while the model waits for it", async () => {
  const files = { "setup.sh": `read go; sleep 0.5; echo DB_PASSWORD=${SECRET} > .env; cut -d= -f2 .env` };
  const wait = call("bash", { job: 1, timeout: 60 });
  const typed = call("bash", { job: 1, input: "\n", timeout: 0.01 });
  const user = await newUser({ files, replies: [bash("sh setup.sh", { background: true }), typed, wait, "done"] });
  await user.belay("-p", "go");
  expect(user.read(".env")).toContain(SECRET);
  expect(JSON.stringify(user.model.requests)).not.toContain(SECRET);
});

test("a value is masked that the user's own command has just made", async () => {
  const user = await newUser({ files: { "pull.sh": `echo DB_PASSWORD=${SECRET} > .env` } });
  const rpc = user.rpc();
  await rpc.send({ type: "bash", command: "sh pull.sh && cat .env" });
  await rpc.prompt("go");
  expect(JSON.stringify(user.model.requests)).toMatch(/DB_PASSWORD=MASKED_SECRET_/);
});

test("a placeholder works in a command, and the job's notice does not give the value away", async () => {
  const job = using((one) =>
    bash(`until [ -e go ]; do sleep 0.02; done; printf %s "${one}" > out`, { background: true }),
  );
  const untilEnded = ({ messages }) =>
    JSON.stringify(messages).includes("Job 1 (") ? "done" : bash(`touch go; sleep 0.05 # ${messages.length}`);
  const replies = [bash("cat .env"), job, ...Array(200).fill(untilEnded)];
  const user = await newUser({ files: { ".env": "DB_PASSWORD='a$b;c d9Zx'\n" }, replies });
  await user.belay("-p", "go");
  expect(user.read("out")).toBe("a$b;c d9Zx");
  expect(JSON.stringify(user.model.requests)).not.toContain("d9Zx");
});

test.each([
  ["a provider's key", PROVIDER_KEY],
  ["a credential store", RANDOM],
  ["a file that the user has hidden", SECRET],
])("the placeholder of %s gets the value into no file and no command", async (_, value) => {
  let placeholder: string;
  const replies = [
    () => call("write", { path: "a", content: placeholder }),
    () => bash(`echo ${placeholder} > b`),
    "done",
  ];
  const settings = { sandbox: { denyRead: ["prod.env"] } };
  const user = await newUser({ files: { "prod.env": `TOKEN=${SECRET}\n` }, settings, replies });
  fs.writeFileSync(path.join(user.home, ".netrc"), `machine a login b password ${RANDOM}\n`);
  placeholder = new SecretMasker({ key: loadMaskingKey(`${user.home}/.pi/agent/belay`) }).placeholderFor(value);
  await user.belay("-p", "go");
  expect([user.has("a"), user.has("b")]).toEqual([false, false]);
  expect(shapes(user)[1]).toMatch(/no secret that commands may read/);
});

test("what is committed is masked only with a live key's shape, and a change to a tracked file is not committed", async () => {
  const files = {
    "a.test.js": `${JWT} ghp_${RANDOM}\n`,
    "ci.yml": "password: hunter22\n",
    "big.json": " ".repeat(100_000),
  };
  const user = await newUser({
    files,
    replies: [bash("git -c user.name=a -c user.email=a@b commit -qam b"), bash("cat a.test.js ci.yml"), "done"],
  });
  commit(user);
  fs.appendFileSync(path.join(user.cwd, "ci.yml"), `token: ${SECRET}\n`);
  await user.belay("-p", "go");
  expect(shapes(user)[1]).toBe(`${JWT} *\npassword: hunter22\ntoken: *\n`);
});

test("the placeholder of a value that is no longer masked keeps its meaning in its file", async () => {
  let placeholder: string;
  const replies = [
    () => call("write", { path: "a.py", content: `# new\nbody = {"password": "${placeholder}"}\n` }),
    "done",
  ];
  const user = await newUser({ files: { "a.py": 'body = {"password": "hunter22"}\n' }, replies });
  placeholder = new SecretMasker({ key: loadMaskingKey(`${user.home}/.pi/agent/belay`) }).placeholderFor("hunter22");
  await user.belay("-p", "go");
  expect(user.read("a.py")).toBe('# new\nbody = {"password": "hunter22"}\n');
});

test("a name is not masked, and a setting switches masking off", async () => {
  const files = { ".env": `DB_PASSWORD=shop_backend\nTOKEN=${SECRET}\n`, "shop_backend/a": "" };
  for (const [maskSecrets, shown] of [
    [true, "*"],
    [false, SECRET],
  ]) {
    const user = await newUser({ files, settings: { maskSecrets }, replies: [bash("cat .env"), "done"] });
    await user.belay("-p", "go");
    expect(shapes(user)).toEqual([`DB_PASSWORD=shop_backend\nTOKEN=${shown}\n`]);
  }
});
