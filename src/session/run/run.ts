import { agentLoop, type LoopHooks, type Recovery, type Turn } from "../../agent/loop.ts";
import type { AssistantMessageEvent } from "../../ai/contract.ts";
import type { AssistantMessage } from "../../ai/messages.ts";
import { refusal } from "../../ai/refusal.ts";
import { messageOf } from "../../base/errors.ts";
import { localDay } from "../../base/format.ts";
import { MAX_TIMER_MS } from "../../base/sleep.ts";
import type { CustomMessage, SessionMessage } from "../../history/messages.ts";
import type { Jobs } from "../../processes/jobs.ts";
import type { Outcome, SessionEvent } from "../../protocol/events.ts";
import type { Clearer } from "../context/clearer.ts";
import type { Requester } from "../context/requester.ts";
import type { EventHub } from "../event-hub.ts";
import type { SessionHooks } from "../hooks.ts";
import type { SystemPrompt } from "../resources/system-prompt.ts";
import type { TaskSlot } from "../task-slot.ts";
import type { Gate } from "../tools/gate.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Transcript } from "../transcript.ts";
import type { UndoRecorder } from "../undo/recorder.ts";
import { AutoCompaction } from "./auto-compaction.ts";
import type { Compactor } from "./compaction.ts";
import type { Inbox } from "./inbox.ts";
import { type Input, note } from "./input.ts";
import type { RunLimits } from "./limits.ts";
import { ModelRecovery, type RecoveryNeeds } from "./recovery.ts";
import { RepetitionWatch } from "./repetition.ts";
import { SlowCommands } from "./slow-commands.ts";
import { UnfinishedReplies } from "./unfinished-replies.ts";

export interface RunNeeds extends RecoveryNeeds {
  transcript: Transcript;
  inbox: Inbox;
  undo: UndoRecorder;
  prompt: SystemPrompt;
  toolbox: Toolbox;
  gate: Gate;
  clearer: Clearer;
  compactor: Compactor;
  requester: Requester;
  jobs: Jobs;
  events: EventHub;
  tasks: TaskSlot;
  hooks(): SessionHooks;
  /** Why no request may be made, if so. */
  obstacle(): string | undefined;
  /** Whether somebody may send another prompt when the run has ended. */
  isAttended(): boolean;
  /** US dollars so far. It only rises. */
  spent(): number;
}

/** One run of the loop, from a prompt until nothing more happens by itself. */
export class Run {
  #isPausing = false;
  /** Set when something other than the model's last reply decides how the run ends. */
  #verdict: Outcome | undefined;
  /** The reply that the next request is a retry of. */
  #failed: AssistantMessage | undefined;
  readonly #compaction: AutoCompaction;
  readonly #recovery: ModelRecovery;
  readonly #slowCommands: SlowCommands;
  readonly #unfinished = new UnfinishedReplies();
  readonly #repetition = new RepetitionWatch();
  readonly #needs: RunNeeds;
  readonly #limits: RunLimits;
  readonly #signal: AbortSignal;

  constructor(needs: RunNeeds, limits: RunLimits, signal: AbortSignal) {
    this.#needs = needs;
    this.#limits = limits;
    this.#signal = signal;
    this.#compaction = new AutoCompaction(needs, signal);
    this.#recovery = new ModelRecovery(needs);
    this.#slowCommands = new SlowCommands(needs.jobs);
  }

  get isPausing(): boolean {
    return this.#isPausing;
  }

  /** Ends the run at the next turn boundary, to be carried on later. */
  pause(): void {
    this.#isPausing = true;
  }

  abortRetry(): void {
    this.#recovery.retrier.cancel();
  }

  /** Never rejects. */
  async perform(input: Input[]): Promise<SessionEvent & { type: "agent_settled" }> {
    const { transcript, inbox, undo, prompt, requester, dialogs, spent, isAttended } = this.#needs;
    const { msLeft } = this.#limits;
    const spentBefore = spent();
    const timer =
      msLeft === undefined ? msLeft : setTimeout(() => this.#runOutOfTime(), Math.min(msLeft, MAX_TIMER_MS));
    inbox.holdAsides();
    // Whoever sent the prompt is answered before its first event.
    await new Promise(setImmediate);
    const outcome = await this.#converse(input).catch(
      (error: unknown): Outcome => ({ status: "failed", reason: messageOf(error) }),
    );
    clearTimeout(timer);
    prompt.replace(undefined);
    if (!isAttended()) requester.stopWarming();
    const changes = await undo.endRun();
    try {
      inbox.releaseAsides();
      if (!this.#isPausing) this.#limits.record(transcript.history, { isOver: true });
    } catch (error) {
      dialogs.notify(messageOf(error), "warning");
    }
    const aborted = outcome.status === "interrupted" && this.#signal.aborted;
    return { type: "agent_settled", aborted, outcome, cost: spent() - spentBefore, changes };
  }

  async #converse(input: Input[]): Promise<Outcome> {
    const { transcript, inbox, undo, prompt, models, hooks } = this.#needs;
    const signal = this.#signal;
    await this.#limits.openBudget();
    const limit = this.#limits.exhausted();
    if (limit) return { status: "limit", reason: limit };

    models.record();
    await prompt.prepare();
    await undo.beginPrompt(input.every((message) => message.role === "custom" && message.customType === "belay.job"));
    this.#limits.record(transcript.history);
    for (let opening = await this.#open(input); ; opening = inbox.takeNext()) {
      const reply = await this.#follow(agentLoop<SessionMessage>(opening, this.#loopHooks(), signal));
      inbox.storeAsides();
      const proposed =
        this.#verdict ?? (signal.aborted ? { status: "interrupted" } : this.#unfinished.outcomeOf(reply));
      const outcome = await hooks().runs.settle(proposed);
      if (signal.aborted) return this.#verdict ?? { status: "interrupted" };
      const ending = outcome ?? this.#reasonToStop();
      if (ending) return ending;
    }
  }

  /** The prompt, with what Belay and the extensions have to say around it. */
  async #open(input: Input[]): Promise<Input[]> {
    const { transcript, inbox, hooks } = this.#needs;
    const [first] = input;
    const waiting = first?.role === "user" ? inbox.withNextPrompt.splice(0) : [];
    // A continued run needs the extensions' system prompt and tools again. Their messages are in the history already.
    const cause =
      first ?? transcript.messages.findLast((message) => message.role === "user") ?? note("continue", "", false);
    const offered = await hooks().runs.begin(cause);
    return [...dateNote(transcript), ...this.#jobNotes(), ...input, ...waiting, ...(first ? offered : [])];
  }

  /** Stores and announces what the loop does, and returns its last reply. */
  async #follow(loop: ReturnType<typeof agentLoop<SessionMessage>>): Promise<AssistantMessage> {
    const { transcript, requester, events, tasks, hooks } = this.#needs;
    for (;;) {
      const { done, value: event } = await loop.next();
      if (done) return event;
      try {
        if (event.type === "message_end") {
          await hooks().runs.beforeStoring(event.message);
          transcript.finish(event.message);
          if (event.message.role === "assistant" && event.message.stopReason !== "error") {
            this.#limits.countTurn();
            requester.afterReply(event.message);
          }
        } else {
          events.emit(event);
          await hooks().runs.observe(event);
        }
      } catch (error) {
        // What cannot be stored must not go on happening.
        tasks.abort();
        await loop.throw(error);
      }
      const congestion = events.congestion(this.#signal);
      if (congestion) await congestion;
    }
  }

  #loopHooks(): LoopHooks<SessionMessage> {
    const { toolbox, clearer, gate, inbox } = this.#needs;
    return {
      ask: () => this.#ask(),
      tools: () => toolbox.accepted,
      runTool: async (call) => (await clearer.answer(call)) ?? gate.pass(toolbox.asMeant(call)),
      takeSteering: () => inbox.take("steer"),
      takeFollowUps: () => this.#takeFollowUps(),
      finishTurn: (turn) => this.#finishTurn(turn),
      recover: (failed) => this.#recover(failed),
    };
  }

  async #ask(): Promise<AsyncIterable<AssistantMessageEvent>> {
    const { inbox, clearer, compactor, requester, models, obstacle } = this.#needs;
    for (const message of this.#jobNotes()) inbox.mention(message);
    inbox.storeAsides();
    const unrouted = await models.route(this.#signal, this.#failed);
    this.#failed = undefined;
    await clearer.clear({ isFull: compactor.isDue });
    const reason = unrouted ?? obstacle() ?? (await this.#compaction.beforeRequest());
    return reason ? refusal(models.required(), reason) : requester.ask(this.#signal);
  }

  #finishTurn(turn: Turn): "continue" | "end" | undefined {
    const { inbox, toolbox, hooks } = this.#needs;
    this.#recovery.retrier.reset();
    this.#compaction.afterReply();
    const names = toolbox.active.map(({ name }) => name);
    const request = this.#unfinished.requestAfter(turn.message, names);
    const warning = this.#repetition.count(turn);
    const isAskedToGoOn = request !== undefined || hooks().runs.wantsAnotherTurn;
    if (!turn.awaitsReply && !isAskedToGoOn && inbox.size === 0 && !this.#awaitsJobs()) return undefined;
    this.#verdict ??= this.#reasonToStop() ?? (turn.awaitsReply ? this.#unfinished.verdict : undefined);
    if (this.#verdict) return "end";
    for (const message of [request, warning]) if (message) inbox.mention(message);
    return request || (isAskedToGoOn && inbox.size === 0) ? "continue" : undefined;
  }

  /** Why a run that would go on must not. */
  #reasonToStop(): Outcome | undefined {
    if (this.#isPausing) return { status: "interrupted" };
    const limit = this.#limits.exhausted() ?? this.#repetition.verdict;
    return limit ? { status: "limit", reason: limit, answer: this.#unfinished.partialAnswer } : undefined;
  }

  async #takeFollowUps(): Promise<Input[]> {
    const { inbox, undo, jobs } = this.#needs;
    const followUps = inbox.take("followUp");
    if (followUps.length > 0) {
      await undo.beginPrompt();
      return followUps;
    }
    const reminders = this.#awaitsJobs() ? await this.#slowCommands.wait(this.#signal) : [];
    if (reminders.length > 0) return reminders;
    // Where somebody attends, the runner starts another run for them.
    const notices = this.#needs.isAttended() ? [] : jobs.takeNotices();
    const notes = notices.map(({ text }) => note("job", text, true));
    if (notices.some(({ job }) => job.origin === "promoted") && !this.#signal.aborted) return notes;
    for (const message of notes) inbox.mention(message);
    return [];
  }

  #awaitsJobs(): boolean {
    return !this.#needs.isAttended() && this.#slowCommands.awaited.length > 0;
  }

  #recover(failed: AssistantMessage): Recovery | undefined {
    const { models, compactor } = this.#needs;
    const { failure } = failed;
    this.#failed = failed;
    const reason = this.#limits.budget?.exhausted;
    if (reason) {
      this.#verdict ??= { status: "limit", reason, answer: this.#unfinished.partialAnswer };
      return undefined;
    }
    if (failure?.kind !== "overflow") return this.#recovery.after(failed, this.#signal);
    const hasShrunk = failure.contextWindow !== undefined && models.learnWindow(failure.contextWindow);
    return compactor.isAutomatic ? { run: () => this.#makeRoom(failure.message, hasShrunk) } : undefined;
  }

  async #makeRoom(overflow: string, hasWindowShrunk: boolean): Promise<boolean> {
    const obstacle = await this.#compaction.afterOverflow(hasWindowShrunk);
    if (obstacle && !this.#signal.aborted) this.#verdict ??= { status: "failed", reason: `${overflow}\n${obstacle}` };
    return !obstacle;
  }

  #runOutOfTime(): void {
    this.#verdict ??= { status: "limit", reason: this.#limits.timeReason };
    this.#needs.tasks.abort();
  }

  #jobNotes(): CustomMessage[] {
    return this.#needs.jobs.takeNotices().map(({ text }) => note("job", text, true));
  }
}

/** The system prompt keeps the session's first date, so a later one is said in passing. */
function dateNote({ history, messages }: Transcript): Input[] {
  const today = localDay(new Date());
  if (localDay(new Date(history.getHeader().timestamp)) === today) return [];
  const message = note("date", `Today is ${today}.`, false);
  return messages.some((earlier) => earlier.role === "custom" && earlier.content === message.content) ? [] : [message];
}
