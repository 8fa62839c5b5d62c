import type { Turn } from "../../agent/loop.ts";
import { textOf, toolCallsOf } from "../../ai/messages.ts";
import { plural } from "../../base/format.ts";
import type { SessionChoices } from "../options.ts";

type Limits = Pick<SessionChoices, "maxTurns" | "maxCost" | "maxTimeMs">;

/** What counts against the limits, as JSON. */
export interface Usage {
  turns: number;
  cost: number;
  startedAt: number;
}

/** Enough for a model to poll a server that is starting, and to have noticed that nothing changes. */
const MAX_SAME_FAILURES = 8;
const MAX_REMEMBERED_CALLS = 200;
const MAX_SIGNATURE_LENGTH = 2000;

/** What a run has used up, and the reason to end it once that is too much. */
export class Budget {
  private turns = 0;
  private startedAt = Date.now();
  private costAtStart: number;
  private readonly failures = new Map<string, number>();
  private readonly successes = new Set<string>();
  private stuckOn: string | undefined;
  private readonly limits: Limits;
  private readonly meter: () => number;
  private readonly parent: Budget | undefined;

  /** `meter` reads a cost that only rises. A child's turns count in its `parent`, whose limits hold for it too. */
  constructor(limits: Limits, meter: () => number, parent?: Budget) {
    this.limits = limits;
    this.meter = meter;
    this.parent = parent;
    this.costAtStart = meter();
  }

  get used(): Usage {
    return { turns: this.turns, cost: this.meter() - this.costAtStart, startedAt: this.startedAt };
  }

  set used({ turns, cost, startedAt }: Usage) {
    this.turns = turns;
    this.costAtStart = this.meter() - cost;
    this.startedAt = startedAt;
  }

  /** Undefined without a time limit. */
  get msLeft(): number | undefined {
    return this.limits.maxTimeMs && Math.max(0, this.startedAt + this.limits.maxTimeMs - Date.now());
  }

  get timeReason(): string {
    return `Stopped after ${(this.limits.maxTimeMs ?? 0) / 1000} s (--max-time). Go on with belay -c.`;
  }

  /** Call it when a reply arrives, so that the turn already counts for any child that its calls start. */
  countTurn(): void {
    this.turns++;
    this.parent?.countTurn();
  }

  countCalls({ message, toolResults }: Turn): void {
    for (const [index, call] of toolCallsOf(message).entries()) {
      const result = toolResults[index];
      const signature = abridged(`${call.name} ${JSON.stringify(call.arguments)}`);
      if (result?.isError) this.countFailure(call.name, signature, textOf(result.content));
      else this.countSuccess(signature);
    }
  }

  /** Why there must be no further request, if so. */
  exhausted(): string | undefined {
    const { maxTurns, maxCost } = this.limits;
    const spent = this.used.cost;
    if (maxTurns && this.turns >= maxTurns)
      return `Stopped after ${plural(this.turns, "turn")} (--max-turns). Go on with belay -c.`;
    if (maxCost && spent >= maxCost)
      return `Stopped after spending $${spent.toFixed(4)} (--max-cost). Go on with belay -c.`;
    return this.msLeft === 0 ? this.timeReason : (this.stuckOn ?? this.parent?.exhausted());
  }

  private countFailure(toolName: string, signature: string, output: string): void {
    // Times, ports and process ids differ between failures that are otherwise the same.
    const key = `${signature} ${abridged(output).replace(/\d+/g, "0")}`;
    const count = (this.failures.get(key) ?? 0) + 1;
    if (this.failures.size >= MAX_REMEMBERED_CALLS) this.failures.clear();
    this.failures.set(key, count);
    if (count < MAX_SAME_FAILURES) return;
    this.stuckOn = `Stopped because the same ${toolName} call failed ${count} times: ${output.trim().split("\n").at(-1)?.slice(0, 200)}`;
  }

  /** Something new that worked may have changed how the failing call would go. */
  private countSuccess(signature: string): void {
    if (this.successes.has(signature)) return;
    if (this.successes.size >= MAX_REMEMBERED_CALLS) this.successes.clear();
    this.successes.add(signature);
    this.failures.clear();
  }
}

/** A copy of the two ends, which does not keep a long text alive. */
function abridged(text: string): string {
  if (text.length <= MAX_SIGNATURE_LENGTH) return text;
  return JSON.stringify([text.slice(0, MAX_SIGNATURE_LENGTH / 2), text.length, text.slice(-MAX_SIGNATURE_LENGTH / 2)]);
}
