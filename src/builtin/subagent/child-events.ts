import type { SessionEvent } from "../../extensions/index.ts";

/** The channel of `pi.events` on which sub-agents' events are passed on, as a `ChildEvent` each. */
export const CHILD_EVENTS = "subagent:event";

export interface ChildEvent {
  /** The call that started the sub-agent, and its place in that call. */
  toolCallId: string;
  index: number;
  agentName: string;
  event: SessionEvent;
}
