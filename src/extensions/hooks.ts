import { unlessAbandoned } from "../agent/tool-calls.ts";
import { messageOf } from "../base/errors.ts";
import type { ExtensionContext } from "./context.ts";
import type { EventName, EventResult, ExtensionEvent } from "./events.ts";
import type { Extension } from "./extension.ts";

export interface HookHost {
  /** In the order in which they loaded. */
  readonly extensions: readonly Extension[];
  readonly context: ExtensionContext;
  report(extension: Extension, event: string, error: unknown): void;
}

interface Dispatch<Result = never> {
  context?: ExtensionContext;
  /** Defaults to every extension that has started. */
  to?: readonly Extension[];
  /** A handler that throws ends the event with its error, instead of being skipped. */
  isGuard?: boolean;
  /** Throws for a result that cannot be used, which then counts as its handler's failure. */
  check?(result: Result): unknown;
}

type Named<Name extends EventName> = ExtensionEvent<Name> & { type: Name };
type Cancellable = Extract<EventName, `session_before_${string}`>;

/** Takes events to the extensions' handlers, one handler at a time. */
export class Hooks {
  private readonly pending = new Set<Promise<unknown>>();
  private readonly host: HookHost;

  constructor(host: HookHost) {
    this.host = host;
  }

  /** Ask first where an event is costly to make. */
  has(name: EventName): boolean {
    return this.host.extensions.some(({ handlers }) => handlers.get(name)?.length);
  }

  /** What the handlers return. To chain, change `event` before asking for the next; to end the event, stop asking. */
  async *results<Name extends EventName>(
    event: Named<Name>,
    { context = this.host.context, to, isGuard, check }: Dispatch<NonNullable<EventResult<Name>>> = {},
  ): AsyncGenerator<NonNullable<EventResult<Name>>, void, undefined> {
    const recipients = to ?? this.host.extensions.filter(({ state }) => state === "started");
    const calls = recipients.flatMap((extension) =>
      (extension.handlers.get(event.type) ?? []).map((handler) => ({ extension, handler })),
    );
    for (const { extension, handler } of calls) {
      try {
        const { signal } = context;
        const running = Promise.resolve(handler(event, context));
        const result = (await (signal ? unlessAbandoned(running, signal) : running)) as EventResult<Name>;
        if (result === undefined || result === null) continue;
        check?.(result);
        yield result;
      } catch (error) {
        if (isGuard) throw new Error(`the extension ${extension.path} failed in ${event.type}: ${messageOf(error)}`);
        this.host.report(extension, event.type, error);
      }
    }
  }

  /** Resolves when every handler has run. */
  async emit<Name extends EventName>(event: Named<Name>, dispatch?: Pick<Dispatch, "to">): Promise<void> {
    if (!this.has(event.type)) return;
    for await (const _ignored of this.results(event, dispatch));
  }

  /** For callers that cannot wait. */
  notify<Name extends EventName>(event: Named<Name>): void {
    this.track(this.emit(event));
  }

  /** The first result that cancels, or else the last one. */
  async decide<Name extends Cancellable>(event: Named<Name>): Promise<EventResult<Name> | undefined> {
    let decision: EventResult<Name> | undefined;
    for await (decision of this.results(event)) if (decision.cancel) break;
    return decision;
  }

  /** Notes work that nobody awaits, and that never rejects, so that `drained` can. */
  track(work: Promise<unknown>): void {
    const tracked = work.finally(() => this.pending.delete(tracked));
    this.pending.add(tracked);
  }

  async drained(): Promise<void> {
    while (this.pending.size > 0) await Promise.all(this.pending);
  }
}
