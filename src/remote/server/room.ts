import { uuidv7 } from "../../base/ids.ts";
import type { LeaseMode, SessionHandle, Watch } from "../../protocol/handle.ts";
import { reduce } from "../../protocol/reducer.ts";
import type { SessionState } from "../../protocol/state.ts";
import { ProtocolError } from "../../protocol/wire.ts";

export interface Member {
  readonly mode: LeaseMode;
  /** The last event that the member is known to have. Later ones are kept for it. */
  readonly seen: number;
  /** There are new events. */
  wake(): void;
  /** The session has ended. */
  end(reason: string): void;
}

/** Beyond this many characters of events, the oldest are dropped, and whoever lacks them gets a snapshot. */
const MAX_KEPT = 32 * 2 ** 20;

/** One session while clients hold leases on it. It reads events as they come, so no client can hold up the run. */
export class Room {
  readonly handle: SessionHandle;
  readonly stream = uuidv7();
  state: SessionState;
  /** The last event, which `state` includes. */
  seq = 0;
  /** The last event that is no longer kept. */
  private dropped = 0;
  private keptSize = 0;
  private readonly kept = new Map<number, string>();
  private readonly members = new Set<Member>();
  private readonly onEmpty: () => void;

  constructor(handle: SessionHandle, { snapshot, events }: Watch, onEmpty: () => void) {
    this.handle = handle;
    this.state = snapshot;
    this.onEmpty = onEmpty;
    void this.follow(events);
  }

  assertNotExclusive(): void {
    const [other] = this.members;
    if (other?.mode === "exclusive") {
      throw new ProtocolError("locked", "Another client has this session to itself. Try again once it has let go.");
    }
  }

  join(member: Member): void {
    this.assertNotExclusive();
    if (this.members.size > 0 && member.mode === "exclusive") {
      throw new ProtocolError("locked", "Other clients are using this session. Take a shared lease, or wait for them.");
    }
    this.members.add(member);
  }

  /** Resolves, after the last member, once the session's handle is closed. */
  async leave(member: Member): Promise<void> {
    if (!this.members.delete(member) || this.members.size > 0) return;
    this.onEmpty();
    await this.handle.close();
  }

  canReplayAfter(seq: number): boolean {
    return seq >= this.dropped && seq <= this.seq;
  }

  /** An event as JSON. */
  eventAt(seq: number): string | undefined {
    return this.kept.get(seq);
  }

  /** Drops the events that every member has. */
  trim(): void {
    const seenByAll = Math.min(this.seq, ...Array.from(this.members, ({ seen }) => seen));
    while (this.dropped < seenByAll) this.dropOldest();
  }

  private dropOldest(): void {
    this.keptSize -= this.kept.get(++this.dropped)?.length ?? 0;
    this.kept.delete(this.dropped);
  }

  private async follow(events: Watch["events"]): Promise<void> {
    let reason = "The session was stopped.";
    try {
      for await (const { event } of events) {
        const json = JSON.stringify(event);
        this.state = reduce(this.state, event);
        this.kept.set(++this.seq, json);
        this.keptSize += json.length;
        for (const member of this.members) member.wake();
        while (this.keptSize > MAX_KEPT) this.dropOldest();
      }
    } catch (error) {
      reason = `The session's events could not be read: ${String(error)}`;
    }
    for (const member of this.members) member.end(reason);
  }
}
