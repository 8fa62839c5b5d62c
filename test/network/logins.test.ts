// Real clients against registries and git hosts on loopback that demand a login.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { company } from "../support/company.ts";
import { confinedBench, MECHANISMS } from "../support/confined.ts";
import { scratchFolder, writeFiles } from "../support/folders.ts";
import { bash } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";

const TOKEN = "Kd83nfQ0zLp27XwR";
const BASIC = `Basic ${btoa(`me:${TOKEN}`)}`;
const isQuestion = (record) => record.type === "extension_ui_request" && record.method === "select";
const shell = (command, cwd) => execFileSync("sh", ["-c", command], { cwd, encoding: "utf8", stdio: "pipe" });
/** Reversed, so that masking cannot hide it from the test. */
const SHOW_ALL = "{ env; cat ~/.npmrc ~/.netrc ~/.git-credentials ~/.config/*/*; } 2>&1 | grep Kd83 | rev";
const expectNoToken = (user) => expect(user.sent("tool").join()).not.toContain([...TOKEN].reverse().join(""));

async function userWith(home, command, more) {
  const user = await newUser({ replies: [bash(command), "done"], ...more });
  writeFiles(user.home, home);
  return user;
}

async function answerOnce(user, network, value) {
  const rpc = user.rpc([], network);
  const outcome = rpc.prompt("go");
  const question = await rpc.next(isQuestion);
  rpc.write({ type: "extension_ui_response", id: question.id, value });
  await outcome;
  expect(rpc.records().filter(isQuestion)).toHaveLength(1);
  return question.title;
}

/** Its one package's file is on another host, behind a redirect. */
function npmRegistry() {
  const folder = scratchFolder();
  writeFiles(folder, {
    "package/package.json": { name: "hi", version: "1.0.0" },
    "package/index.js": "console.log('HI')",
  });
  shell("tar czf hi.tgz package", folder);
  return company(({ url, method, headers }, response) => {
    if (headers.host === "files.corp.test") return response.end(fs.readFileSync(`${folder}/hi.tgz`));
    if (headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
    if (url.endsWith(".tgz")) return response.writeHead(302, { location: "https://files.corp.test/hi.tgz" }).end();
    const dist = { tarball: `https://${headers.host}/hi/-/hi-1.0.0.tgz` };
    const versions = { "1.0.0": { name: "hi", version: "1.0.0", dist } };
    if (method !== "PUT" && url !== "/hi") return response.writeHead(404).end("{}");
    response.end(JSON.stringify({ name: "hi", "dist-tags": { latest: "1.0.0" }, versions }));
  });
}
const npmrc = (host, token = TOKEN) => ({
  ".npmrc": `registry=https://${host}/\n//${host}/:_authToken=${token}\nupdate-notifier=false\n`,
});
const PROJECT = {
  files: { "package.json": { name: "mine", version: "1.0.0" } },
  settings: { sandbox: { allowHosts: ["files.corp.test"] } },
};

test("npm installs over TLS, the token reaches only its own host, and the lock file names the registry", async () => {
  const network = await npmRegistry();
  const user = await userWith(
    npmrc("npm.corp.test", `\${NPM_TOKEN}`),
    `npm install hi && node -r hi -e 0; ${SHOW_ALL}`,
    PROJECT,
  );
  await user.run(["-p", "go"], { env: { ...network.env, NPM_TOKEN: TOKEN } });
  expect(user.sent("tool")[0]).toContain("HI\n");
  expectNoToken(user);
  expect(network.seen.filter(({ host }) => host === "files.corp.test").map((one) => one.authorization)).toEqual([
    undefined,
  ]);
  expect(user.read("package-lock.json").match(/http.*tgz/g)).toEqual(["https://npm.corp.test/hi/-/hi-1.0.0.tgz"]);
});

test.each([
  ["Yes, this time", 1],
  ["No", 0],
])("a publish asks, and %s sends %i", async (value, count) => {
  const network = await npmRegistry();
  const user = await userWith(npmrc("npm.corp.test"), "npm publish", PROJECT);
  expect(await answerOnce(user, network, value)).toContain("PUT to npm.corp.test/mine");
  expect(network.seen.filter(({ method }) => method === "PUT")).toHaveLength(count);
});

test("a login is not sent to a host whose certificate the user does not trust, nor in the clear", async () => {
  const network = await npmRegistry();
  const user = await userWith(npmrc("npm.corp.test"), "curl -sS https://npm.corp.test/hi http://npm.corp.test/hi");
  await user.run(["-p", "go"], { env: { ...network.env, SSL_CERT_FILE: undefined } });
  expect(user.sent("tool")[0]).toMatch(/self.signed certificate/);
  expect(network.seen.map(({ authorization }) => authorization)).toEqual([undefined]);
});

test.each([
  [
    "pip's settings",
    { ".config/pip/pip.conf": `[global]\r\nindex-url = https://me:${TOKEN}@r.corp.test/simple\r\n` },
    {},
    BASIC,
  ],
  ["pip's variable", {}, { PIP_INDEX_URL: `https://me:${TOKEN}@r.corp.test/simple` }, BASIC],
  [
    ".netrc",
    { ".netrc": `machine other login a password b\nmachine r.corp.test\n  login me\n  password ${TOKEN}\n` },
    { UV_INDEX: "https://r.corp.test/" },
    BASIC,
  ],
  [
    "Cargo's credentials",
    {
      ".cargo/config.toml": '[registries.my-own]\nindex = "sparse+https://r.corp.test/index/"',
      ".cargo/credentials.toml": `[registries.my-own]\ntoken = "${TOKEN}"`,
    },
    {},
    TOKEN,
  ],
])("a login from %s is added", async (_name, home, env, authorization) => {
  const network = await company();
  const user = await userWith(home, `curl -sS https://r.corp.test/simple/hi/; ${SHOW_ALL}`);
  await user.run(["-p", "go"], { env: { ...network.env, ...env } });
  expect(network.seen).toMatchObject([{ authorization }]);
  expectNoToken(user);
});

test.each(MECHANISMS)("under %s, Cargo can open its credentials, and finds no token there", async (mechanism) => {
  const { home, run } = confinedBench(mechanism);
  writeFiles(home, { ".cargo/credentials.toml": `[registries.my-own]\ntoken = "${TOKEN}"` });
  expect(await run("cat ~/.cargo/credentials.toml")).toMatchObject({
    exitCode: 0,
    output: expect.not.stringContaining(TOKEN),
  });
});

test("a program that ignores the proxy gets the login, and one that rejects Belay's certificate gets the real host next", async () => {
  const network = await company();
  const ownTrust = `curl -sS --noproxy '*' --cacert ${network.env.SSL_CERT_FILE} https://npm.corp.test/own`;
  const user = await userWith(npmrc("npm.corp.test"), "", {
    replies: [bash("curl -sS --noproxy '*' https://npm.corp.test/usual"), bash(ownTrust), bash(ownTrust), "done"],
  });
  await user.run(["-p", "go"], network);
  expect(user.sent("tool")[1]).toContain("Run it again");
  expect(network.seen.map(({ path, authorization }) => [path, authorization])).toEqual([
    ["/usual", `Bearer ${TOKEN}`],
    ["/own", undefined],
  ]);
});

test("a public repository is served although the stored login has run out", async () => {
  const network = await company(({ headers }, response) => response.writeHead(headers.authorization ? 401 : 200).end());
  const home = {
    ".gitconfig": "[credential]\nhelper = store",
    ".git-credentials": `https://me:${TOKEN}@github.corp.test\n`,
  };
  const fetch = "curl -sSw '%{http_code} ' https://github.corp.test/r.git/info/refs";
  const user = await userWith(home, `${fetch}; ${fetch}`);
  await user.run(["--allow-net", "github.corp.test", "-p", "go"], network);
  expect(user.sent("tool")[0]).toContain("200 200");
  expect(network.seen.map(({ authorization }) => authorization)).toEqual([BASIC, undefined, undefined]);
});

test("gh's login is added to a query, and a headless run refuses a mutation", async () => {
  const network = await company();
  const post = (query) =>
    `curl -sS -H "Authorization: token $GH_TOKEN" --json '{"query":"${query}"}' https://api.github.com/graphql`;
  const user = await userWith(
    { ".config/gh/hosts.yml": `github.com:\n  oauth_token: ${TOKEN}\n` },
    `${post("query { viewer { login } }")}; ${post("\\u006dutation M { mergePullRequest }")}; ${SHOW_ALL}`,
  );
  shell("git init -q && git remote add origin git@github.com:me/r.git", user.cwd);
  await user.run(["-p", "go"], network);
  expect(network.seen).toMatchObject([{ authorization: `Bearer ${TOKEN}` }]);
  expect(user.sent("tool")[0]).toContain("mutation mergePullRequest");
  expectNoToken(user);
});

test("git fetches with no question, and pushes after one", async () => {
  const root = scratchFolder();
  shell("git init -q --bare r.git", root);
  const network = await company((request, response) => {
    const { method, headers, url } = request;
    if (headers.authorization !== BASIC) return response.writeHead(401).end();
    const [PATH_INFO, QUERY_STRING] = url.split("?");
    const cgi = {
      PATH_INFO,
      QUERY_STRING,
      REQUEST_METHOD: method,
      CONTENT_TYPE: headers["content-type"],
      REMOTE_USER: "me",
    };
    const backend = spawn("git", ["http-backend"], {
      env: { PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1", ...cgi },
    });
    request.pipe(backend.stdin.on("error", () => {}));
    response.socket.write("HTTP/1.1 200 OK\r\nconnection: close\r\n");
    backend.stdout.pipe(response.socket);
  });
  const home = {
    ".gitconfig": "[credential]\n\thelper = store\n[user]\n\tname = Me\n\temail = me@corp.test\n",
    ".git-credentials": `https://me:${TOKEN}@git.corp.test\n`,
  };
  const user = await userWith(
    home,
    `git fetch && git commit -q --allow-empty -m pushed && git push origin HEAD:refs/heads/new; ${SHOW_ALL}`,
  );
  shell("git init -q && git remote add origin https://git.corp.test/r.git", user.cwd);
  expect(await answerOnce(user, network, "Yes, this time")).toContain("push to git.corp.test/r.git");
  expect(shell("git log --format=%s new", `${root}/r.git`)).toBe("pushed\n");
  expect(user.sent("tool")[0]).not.toContain("credential storage");
  expectNoToken(user);
});
