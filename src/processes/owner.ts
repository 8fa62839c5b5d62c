import { UserError } from "../base/errors.ts";
import type { JournalTarget } from "../journal/entries.ts";
import type { GatewayPorts, Gating } from "../net/gateway.ts";
import type { Connection, Followed, Judge, OnOutput } from "./connection.ts";
import type { View } from "./namespaces.ts";
import type { OwnerAddress, RecordingState, SessionCalls, StartRequest } from "./protocol.ts";

/**
 * A session's hold on the process that owns its commands, their namespaces and their journal. That process is started
 * when it is first needed, and again if it was killed.
 */
export class Owner {
  /** Says why a confined command must not make a change that matched its `reviewed` pattern, if it must not. */
  review: SessionCalls["review"] = () => undefined;
  /** Says where a confined command's connection goes. */
  route: SessionCalls["route"] = async () => "ENETUNREACH";
  readonly #judge: Judge = { review: (change) => this.review(change), route: (connection) => this.route(connection) };
  readonly #keepJobs: boolean;
  #connection: Connection | undefined;
  #target: JournalTarget | undefined;
  #ports: GatewayPorts | undefined;
  #hasLeft = false;
  #closings = 0;

  /** With `keepJobs`, processes run on after `close` and after Belay has exited. */
  constructor({ keepJobs = false }: { keepJobs?: boolean } = {}) {
    this.#keepJobs = keepJobs;
  }

  async start(request: StartRequest, onOutput: OnOutput): Promise<Followed & { pid: number }> {
    return (await this.#connect()).start(request, onOutput);
  }

  async expect(request: StartRequest): Promise<void> {
    (await this.#connect()).channel.tell("expect", request);
  }

  /** Makes the missing folders, which go again if they stay empty. Returns those that exist. */
  async provide(folders: string[], seats: string): Promise<string[]> {
    return (await this.#connect()).ask("provide", folders, seats);
  }

  /** The words that put a command into the session's namespaces. */
  async enter(view: View, cwd: string): Promise<string[]> {
    return (await this.#connect()).enter(view, cwd);
  }

  /** Why the changes of confined commands cannot be followed here, if they cannot. */
  async obstacle(): Promise<string | undefined> {
    return (await this.#connect()).ask("obstacle");
  }

  async gating(): Promise<Gating> {
    return (await this.#connect()).ask("gating");
  }

  /** From now on, confined commands reach other machines only as `route` says. With no ports, they reach any. */
  gate(ports: GatewayPorts | undefined): void {
    if (ports && JSON.stringify(ports) === JSON.stringify(this.#ports)) return;
    this.#ports = ports;
    this.#connection?.channel.tell("gate", ports ?? null);
  }

  /** From now on, what confined commands and jobs change goes to this journal. Starts no process. */
  record(target: JournalTarget): void {
    this.#target = target;
    this.#connection?.channel.tell("record", target);
  }

  /** Resolves when the journal is on disk. With `onlyIfQuiet`, it goes on for the processes that are still alive. */
  async stopRecording({ onlyIfQuiet = false } = {}): Promise<RecordingState> {
    this.#target = undefined;
    return (await this.#live?.ask("stopRecording", onlyIfQuiet).catch(() => undefined)) ?? {};
  }

  /** Whether nothing that a command started is known to be alive. */
  async isQuiet(): Promise<boolean> {
    return (await this.#live?.ask("isQuiet").catch(() => false)) ?? true;
  }

  /** Leaves everything running for another process to `adopt`. Undefined if nothing was ever started. */
  async leave(): Promise<OwnerAddress | undefined> {
    this.#hasLeft = true;
    const address = await this.#live?.ask("leave");
    // The endings that came before the answer are still on their way to the jobs.
    await new Promise(setImmediate);
    this.#hangUp();
    return address;
  }

  /** Takes the place of the session that left. Follow its commands at once, since their output comes in the next turn. */
  async adopt(address: OwnerAddress): Promise<Pick<Connection, "follow">> {
    const { Connection } = await import("./connection.ts");
    this.#hangUp();
    return this.#use(Connection.toWaiting(address, this.#judge));
  }

  /** Ends every process, unless jobs are kept. A later command starts afresh. */
  async close(): Promise<void> {
    this.#closings++;
    await this.#live?.ask("close").catch(() => {});
    this.#hangUp();
  }

  get #live(): Connection | undefined {
    return this.#connection?.isLost ? undefined : this.#connection;
  }

  async #connect(): Promise<Connection> {
    if (this.#live) return this.#live;
    const closings = this.#closings;
    const { Connection } = await import("./connection.ts");
    if (this.#hasLeft || this.#closings > closings) throw new UserError("The workspace is closed.");
    return this.#live ?? this.#use(Connection.toNew(this.#keepJobs, this.#judge));
  }

  #use(connection: Connection): Connection {
    this.#connection = connection;
    if (this.#target) connection.channel.tell("record", this.#target);
    if (this.#ports) connection.channel.tell("gate", this.#ports);
    return connection;
  }

  #hangUp(): void {
    this.#connection?.hangUp();
    this.#connection = undefined;
  }
}
