import { UserError } from "../../base/errors.ts";
import type { LeaseMode, SessionHost } from "../../protocol/handle.ts";
import { findByIdStart } from "../../protocol/hosting.ts";
import { Room } from "./room.ts";

/** The sessions that have leases on them, one room each. */
export class Rooms {
  readonly host: SessionHost;
  private readonly rooms = new Set<Room>();

  constructor(host: SessionHost) {
    this.host = host;
  }

  /** Calls `join` with the session's room, at a moment when that is certain to be open. */
  async enter<Result>(id: string, mode: LeaseMode, join: (room: Room) => Result): Promise<Result> {
    assertIsId(id);
    const known = this.find(id);
    if (known) return join(known);
    const handle = await this.host.open(id, { mode });
    const watch = await handle.watch();
    // The id may have been partial, or another client may have come in meanwhile.
    const rival = this.find(watch.snapshot.sessionId);
    if (rival) {
      void handle.close();
      return join(rival);
    }
    const room: Room = new Room(handle, watch, () => this.rooms.delete(room));
    this.rooms.add(room);
    return join(room);
  }

  /** Without `force`, only the holder of an exclusive lease can stop a session that is under one. */
  async stop(id: string, force = false, held: Room[] = []): Promise<void> {
    assertIsId(id);
    const room = findByIdStart([...this.rooms], ({ state }) => state.sessionId, id);
    if (room && !force && !held.includes(room)) room.assertNotExclusive();
    // A room is itself a lease on a session that is hosted further on, and must not stand in its own way.
    await this.host.stop(id, { force: force || room !== undefined });
  }

  private find(id: string): Room | undefined {
    return [...this.rooms].find(({ state }) => state.sessionId === id);
  }
}

function assertIsId(id: string): void {
  if (!/^[\w.-]+$/.test(id) || /\.jsonl$/i.test(id)) throw new UserError(`${JSON.stringify(id)} is not a session id.`);
}
