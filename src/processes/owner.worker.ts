// The owner of one session's processes, namespaces and journal. It outlives a detach, and ends them all when its session
// goes, however that happens. With --keep-jobs it stays instead, until they have ended by themselves.
import { once } from "node:events";
import { createServer, Socket } from "node:net";
import { codeOf, messageOf } from "../base/errors.ts";
import type { Review, Watcher } from "../journal/watcher.ts";
import { HAS_SYSTEM_CALLS, openSpawner } from "../platform/spawn.ts";
import { CacheFolders } from "./cache-folders.ts";
import { Channel } from "./channel.ts";
import { SharedNamespaces } from "./namespaces.ts";
import type { OwnerAddress, OwnerCalls, SessionCalls } from "./protocol.ts";
import type { SocketGate } from "./socket-gate.ts";
import { Supervisor } from "./supervisor.ts";

/** How long a host may take to open the session and connect. */
const SUCCESSOR_MS = 120_000;
const UNREVIEWED = "The session that could allow this has ended.";

async function openWatcher(
  review: Review,
  route: SessionCalls["route"],
): Promise<{ watcher?: Watcher; gate?: SocketGate; listener?: { unref(): void }; obstacle?: string }> {
  if (!HAS_SYSTEM_CALLS) return { obstacle: "there is none for this system" };
  const watcher = new (await import("../journal/watcher.ts")).Watcher(review);
  const { SocketGate, SOCKET_TRAPS } = await import("./socket-gate.ts");
  const gate = new SocketGate(route);
  try {
    return { watcher, gate, listener: await watcher.listen(SOCKET_TRAPS, (call) => gate.take(call)) };
  } catch (error) {
    const isNested = codeOf(error) === "EBUSY";
    return {
      obstacle: isNested
        ? "another program already watches the system calls here"
        : `it needs Linux 5.19 (${messageOf(error)})`,
    };
  }
}

/** Waits on a socket for whoever sends the token. `onArrival` gets nothing if nobody does in time. */
async function awaitSuccessor(onArrival: (successor?: Socket) => void): Promise<OwnerAddress> {
  const [{ randomUUID }, { temporarySocket }] = await Promise.all([
    import("node:crypto"),
    import("../platform/sockets.ts"),
  ]);
  const address = { socket: temporarySocket(`belay-${randomUUID()}`), token: randomUUID() };
  const arrive = (successor?: Socket): void => {
    clearTimeout(timer);
    server.close();
    onArrival(successor);
  };
  const timer = setTimeout(arrive, SUCCESSOR_MS);
  const server = createServer((visitor) => {
    visitor.on("error", () => {}).unref();
    visitor.once("readable", () => {
      const isSuccessor = server.listening && visitor.read(address.token.length)?.toString() === address.token;
      if (isSuccessor) setImmediate(arrive, visitor.ref());
      else visitor.destroy();
    });
  });
  await once(server.listen(address.socket), "listening");
  return address;
}

async function serve(keepsJobs: boolean): Promise<void> {
  let session: Socket | undefined;
  let closed: Promise<void> | undefined;
  let isAlone = false;
  let caches: CacheFolders | undefined;
  process.on("exit", () => caches?.tidy());

  const spawner = await openSpawner();
  const { watcher, gate, listener, obstacle } = await openWatcher(
    async (change) => (isAlone ? UNREVIEWED : channel.ask("review", change).catch(messageOf)),
    async (connection) =>
      isAlone ? "ENETUNREACH" : channel.ask("route", connection).catch(() => "ENETUNREACH" as const),
  );
  const namespaces = new SharedNamespaces(keepsJobs, () => {
    supervisor.dismissStandby();
    channel.tell("namespacesEnded");
  });
  const supervisor = new Supervisor({
    spawner,
    watcher,
    keepsJobs,
    audience: {
      output: (...args) => isAlone || channel.tell("output", ...args),
      ended: (...args) => void (isAlone || channel.tell("ended", ...args)),
    },
  });

  const close = (): Promise<void> => {
    closed ??= supervisor.close().then(() => {
      watcher?.stopRecording();
      namespaces.close();
    });
    return closed;
  };
  const goOnAlone = async (): Promise<void> => {
    isAlone = true;
    channel.abandon(UNREVIEWED);
    supervisor.resume();
    await close();
    if (!keepsJobs) process.exit();
    // Without the listener, every change that a job tries would fail.
    await spawner.childless();
    listener?.unref();
  };
  const connect = (socket: Socket): void => {
    session = socket;
    socket.on("close", () => session === socket && goOnAlone());
    channel.connect(socket);
  };

  const calls: OwnerCalls = {
    start: (id, request) => supervisor.start(id, request),
    expect: (request) => supervisor.expect(request),
    type: (id, text) => supervisor.type(id, text),
    stop: (id) => supervisor.stop(id),
    enter: (view, cwd) => namespaces.enter(view, cwd),
    provide(folders, seats) {
      caches ??= new CacheFolders(seats);
      return caches.create(folders);
    },
    obstacle: () => obstacle,
    gating: () => (gate ? (gate.canRedirect ? "redirects" : "observes") : "none"),
    gate: (ports) => gate?.use(ports ?? undefined),
    record: (target) => watcher?.record(target),
    stopRecording(onlyIfQuiet) {
      if (onlyIfQuiet && !supervisor.isQuiet()) return { goesOn: true, problem: watcher?.problem };
      return { problem: watcher?.stopRecording() };
    },
    isQuiet: () => supervisor.isQuiet(),
    async leave() {
      watcher?.stopRecording();
      const address = await awaitSuccessor((successor) => (successor ? connect(successor) : goOnAlone()));
      session = undefined;
      channel.hold();
      return address;
    },
    close,
  };
  const channel: Channel<SessionCalls> = new Channel(calls);
  channel.onRoom = () => supervisor.resume();
  connect(new Socket({ fd: 3 }));
}

// Models end their servers with `pkill node`.
process.title = "belay-owner";
// Unhandled, this signal makes Node open a debugger on a port that commands can reach.
process.on("SIGUSR1", () => {});
serve(process.env.BELAY_KEEP_JOBS === "1").catch((error: unknown) => {
  const [channel, line] = [new Channel<SessionCalls>({}), new Socket({ fd: 3 })];
  channel.connect(line);
  channel.tell("failed", messageOf(error).split("\n")[0] ?? "");
  line.end();
});
