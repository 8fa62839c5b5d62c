// How much of its speed a download keeps on each way out of the sandbox. docs/network.md describes the method.
// Usage: npx jiti bench/download.ts [PATTERN]. It needs a build, Linux with user namespaces, curl, openssl and tc.
import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, execSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { Readable } from "node:stream";
import { median } from "./figures.ts";
import { call } from "./model.ts";
import { cpuMsOf } from "./processes.ts";
import { PATIENCE_MS, World } from "./world.ts";

const [FILES, LOGIN] = ["203.0.113.5", "203.0.113.6"];
const TOKEN = "a-token-for-the-benchmark";
const ROUNDS = 5;
const BLOCK = randomBytes(2 ** 20);
const SMALL = { count: 1000, bytes: 50_000 };

/** Only inside is there a `$BELAY_PROXY`, and only outside a `$TOKEN`. */
const PATHS = [
  { name: "Direct", curl: "https://files.test" },
  { name: "Belay's proxy, HTTPS", curl: '-x "$BELAY_PROXY" https://files.test' },
  { name: "Belay's proxy, HTTP", curl: '-x "$BELAY_PROXY" http://files.test' },
  { name: "Your proxy, HTTPS", curl: "https://files.test", env: { https_proxy: `http://${FILES}:3128` } },
  { name: "Login, HTTPS", curl: '-H "Authorization: $TOKEN" https://login.test' },
];
const LINKS = [
  { name: "1 Gbit/s", rate: "1gbit", largeBytes: 50e6 },
  { name: "10 Gbit/s", rate: "10gbit", largeBytes: 400e6 },
  { name: "no limit", largeBytes: 400e6 },
];

const sh = (command: string, cwd?: string): unknown => execSync(command, { cwd, stdio: "pipe" });

function* blocks(bytes: number): Generator<Buffer> {
  for (let left = bytes; left > 0; left -= BLOCK.length) yield BLOCK.subarray(0, left);
}

/** A path names its own size. */
function answer({ url = "", headers }: http.IncomingMessage, response: http.ServerResponse): void {
  if (headers.host === "login.test" && headers.authorization !== `Bearer ${TOKEN}`) response.writeHead(401).end();
  else Readable.from(blocks(Number(url.slice(1)))).pipe(response.writeHead(200, { "content-length": url.slice(1) }));
}

/** The proxy is the host too, so that no relay of the benchmark's holds the download back. */
function serve(world: World): http.Server[] {
  const names = "-subj /CN=test -addext subjectAltName=DNS:files.test,DNS:login.test";
  sh(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${names} -keyout key -out cert`, world.cwd);
  const secure = https.createServer({ key: world.read("key"), cert: world.read("cert") }, answer);
  const proxy = http.createServer().on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n", () => secure.emit("connection", socket));
  });
  return [http.createServer(answer).listen(80), secure.listen(443), proxy.listen(3128)];
}

/** Only what the servers send is limited, and only they have ports under 4096. */
function limitTo(rate: string | undefined): void {
  sh("tc qdisc delete dev lo root || true");
  if (!rate) return;
  sh(`tc qdisc add dev lo root handle 1: htb && tc filter add dev lo parent 1: u32 match ip sport 0 0xf000 flowid 1:1 &&
    tc class add dev lo parent 1: classid 1:1 htb rate ${rate} burst 128k cburst 128k`);
}

/** Two shells that take commands on their input: one outside the sandbox, and one that the model has started. */
function shellsOf(world: World): Record<"outside" | "inside", ChildProcessWithoutNullStreams> {
  world.configure({ sandbox: { allowHosts: ["files.test"] } });
  world.write(`${world.home}/.npmrc`, `//login.test/:_authToken=${TOKEN}`);
  sh("mkfifo in out", world.tmp);
  world.model.play(call("bash", { command: `sh <${world.tmp}/in >${world.tmp}/out` }), { hangs: true });
  world.spawn([...world.agent.command, "-p", "Go on."]).stdin.end();
  return {
    outside: world.spawn(["env", `TOKEN=Bearer ${TOKEN}`, "sh"]),
    inside: world.spawn(["sh", "-c", 'cat "$TMPDIR/out" & cat >"$TMPDIR/in"']),
  };
}

/** Resolves to the speed in MB/s. */
async function download(shell: ChildProcessWithoutNullStreams, curl: string, load: typeof SMALL): Promise<number> {
  const options = `--no-progress-meter -Z --parallel-max 15 --cacert "$NODE_EXTRA_CA_CERTS" -w '%{stderr}%{size_download}\\n'`;
  const fetch = `curl ${options} ${curl}/${load.bytes}#[1-${load.count}]`;
  const start = performance.now();
  shell.stdin.write(`echo $(${fetch} 2>&1 >/dev/null | grep -cx ${load.bytes})\n`);
  const [whole] = await once(shell.stdout, "data", { signal: AbortSignal.timeout(PATIENCE_MS) });
  assert.equal(Number(whole), load.count, `Not every file arrived from ${curl}.`);
  return (load.count * load.bytes) / 1000 / (performance.now() - start);
}

async function measure(world: World, { name, curl, env }: (typeof PATHS)[number], only: RegExp): Promise<void> {
  const servers = serve(world);
  Object.assign(world.env, env, { NODE_EXTRA_CA_CERTS: path.join(world.cwd, "cert") });
  const { outside, inside } = shellsOf(world);
  for (const link of LINKS) {
    limitTo(link.rate);
    for (const [files, load] of Object.entries({ large: { count: 1, bytes: link.largeBytes }, small: SMALL })) {
      const row = `${name} | ${link.name} | ${files}`;
      if (!only.test(row)) continue;
      await download(inside, curl, load);
      const [before, without, within] = [cpuMsOf(world), [] as number[], [] as number[]];
      while (within.length < ROUNDS) {
        without.push(await download(outside, curl, load));
        within.push(await download(inside, curl, load));
      }
      const cpu = ((cpuMsOf(world) - before) * 1e6) / (ROUNDS * load.count * load.bytes);
      const [from, to] = [median(without), median(within)];
      console.log(
        `${row} | ${from.toFixed()} | ${to.toFixed()} | ${((100 * to) / from).toFixed()}% | ${cpu.toFixed(2)}`,
      );
    }
  }
  for (const server of servers) server.close().closeAllConnections();
}

if (!process.env.IN_OWN_NETWORK) {
  const again = ["-rnm", "env", "IN_OWN_NETWORK=1", "npx", "jiti", "bench/download.ts", ...process.argv.slice(2)];
  process.exit(spawnSync("unshare", again, { stdio: "inherit" }).status ?? 1);
}
process.on("SIGINT", () => process.exit(130));
process.env.PATH += ":/usr/sbin:/sbin";
sh(`ip link set lo up && ip address add ${FILES} dev lo && ip address add ${LOGIN} dev lo && hosts=$(mktemp) &&
  printf '${FILES} files.test\n${LOGIN} login.test' >$hosts && mount --bind $hosts /etc/hosts && rm $hosts`);
const node = process.execPath;
const belay = { node, command: [node, path.resolve("dist/cli.js")], floor: { ms: 0, cpuMs: 0 } };
console.log("Path | Link | Files | Outside, MB/s | Inside, MB/s | Kept | Belay's CPU, s/GB");
for (const each of PATHS)
  await World.around(belay, (world) => measure(world, each, new RegExp(process.argv[2] ?? "", "i")));
