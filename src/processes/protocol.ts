// What a session and the owner of its processes say to each other.
import type { Change, Denial, Scrutiny } from "../journal/change.ts";
import type { JournalTarget } from "../journal/entries.ts";
import type { Connection, GatewayPorts, Gating, Routing } from "../net/gateway.ts";
import type { Exit, SpawnRequest } from "../platform/spawner.ts";
import type { View } from "./namespaces.ts";

export interface StartRequest extends Omit<SpawnRequest, "isFiltered"> {
  /** All of its input. */
  script?: string;
  /** The same request with another script is likely to come next, and may be started early. */
  isRepeated?: boolean;
  /** Has its changes followed, where that is possible. */
  scrutiny?: Scrutiny;
}

export interface Ending extends Exit {
  /** Absent if its changes were not followed. */
  denied?: Denial[];
}

export interface RecordingState {
  goesOn?: boolean;
  /** A sentence, if the journal is incomplete and could not say so itself. */
  problem?: string;
}

/** Where an owner waits for its next session. Plain JSON, and a secret: whoever has it can run anything. */
export interface OwnerAddress {
  socket: string;
  token: string;
}

/** A command's `id` is chosen by the session. */
export interface OwnerCalls {
  /** Returns the process id. */
  start(id: string, request: StartRequest): Promise<number>;
  /** Starts the shell of a request that is likely to come, as if one like it had just ended. */
  expect(request: StartRequest): void;
  /** A text that ends in Ctrl+D also ends the input. */
  type(id: string, text: string): void;
  stop(id: string): void;
  enter(view: View, cwd: string): Promise<string[]>;
  /** See `CacheFolders`. */
  provide(folders: string[], seats: string): string[];
  /** Why commands cannot be followed here, if they cannot. */
  obstacle(): string | undefined;
  gating(): Gating;
  /** With no ports, confined commands may connect anywhere. */
  gate(ports: GatewayPorts | null): void;
  record(target: JournalTarget): void;
  /** With `onlyIfQuiet`, it goes on while a process that a command started is alive. */
  stopRecording(onlyIfQuiet: boolean): RecordingState;
  isQuiet(): boolean;
  /** Holds back all that there is to tell, until another session connects. */
  leave(): Promise<OwnerAddress>;
  close(): Promise<void>;
}

export interface SessionCalls {
  output(id: string, isError: boolean, chunk: Buffer): void;
  ended(id: string, ending: Ending): void;
  /** What `enter` has answered so far no longer holds. */
  namespacesEnded(): void;
  /** Its last words, if it could not start. */
  failed(cause: string): void;
  review(change: Change): string | undefined | Promise<string | undefined>;
  route(connection: Connection): Promise<Routing>;
}
