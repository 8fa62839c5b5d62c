// What every kind of host needs to know about its sessions.
import { UserError } from "../base/errors.ts";
import type { SessionEvent } from "./events.ts";
import type { HostedSession } from "./handle.ts";
import { type Activity, NO_ACTIVITY, type SessionState } from "./state.ts";

export function statusOf({ questions, phase }: Pick<SessionState, "questions" | "phase">): HostedSession["status"] {
  if (questions.length > 0) return "waiting";
  return phase === "idle" ? "idle" : "working";
}

/** The one item that an id, or the start of one, names. */
export function findByIdStart<Item>(items: Item[], idOf: (item: Item) => string, given: string): Item | undefined {
  const wanted = given.trim().toLowerCase();
  if (wanted === "") throw new UserError("The session id is empty.");
  const matches = items.filter((item) => idOf(item).toLowerCase().startsWith(wanted));
  const whole = matches.find((item) => idOf(item).length === wanted.length);
  if (whole || matches.length <= 1) return whole ?? matches[0];
  const listed = matches.slice(0, 5).map(idOf).join(", ");
  throw new UserError(`${matches.length} sessions have an id that starts with "${given}". Give more of it: ${listed}.`);
}

/** A snapshot told as events, for a watcher that already has another. They turn any state into this one. */
export function eventsLeadingTo({ messages, ...rest }: SessionState): SessionEvent[] {
  const part = (isActivity: boolean): object =>
    Object.fromEntries(Object.entries(rest).filter(([key]) => key in NO_ACTIVITY === isActivity));
  return [
    { type: "facts_changed", facts: part(false) },
    { type: "activity_replaced", activity: part(true) as Activity },
    { type: "context_replaced", reason: "session", messages },
  ];
}
