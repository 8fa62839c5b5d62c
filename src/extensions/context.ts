import type { AgentTool, AgentToolResult } from "../agent/tool.ts";
import type { ImageContent, InputContent, ToolCall, Usage } from "../ai/messages.ts";
import type { Model, ThinkingLevel } from "../ai/model.ts";
import type { ModelRegistry } from "../ai/registry.ts";
import type { ScopedModel } from "../ai/select-model.ts";
import type { Limits } from "../base/truncate.ts";
import type { SandboxMode } from "../config/settings-schema.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { ReadonlySessionManager } from "../history/session-view.ts";
import type { Page } from "../net/pages/page.ts";
import type { Jobs } from "../processes/jobs.ts";
import type { Changes, Diff, UnsavedPath } from "../protocol/changes.ts";
import type { Outcome, SessionEvent } from "../protocol/events.ts";
import type { BashResult, CompactionResult, ResultOf } from "../protocol/results.ts";
import type { ContextUsage } from "../protocol/state.ts";
import type { UserCommandOptions } from "../tools/user-command.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { MessageDraft, SummaryChoices, SystemPromptOptions } from "./events.ts";
import type { ExtensionUIContext } from "./ui.ts";

export interface SandboxControl {
  readonly mode: SandboxMode;
  readonly network: boolean;
  /**
   * Holds until the returned function is called or the extension is unloaded. Nothing can loosen the user's mode.
   * With `allowsBuilds`, commands may still write package caches and what git ignores.
   */
  restrict(mode: "read-only", options?: { allowsBuilds?: boolean }): () => void;
}

export interface CheckpointControl {
  /** What each prompt on this branch changed, oldest first. */
  list(): Promise<(Changes & { id: string })[]>;
  diff(scope?: "last" | "session"): Promise<ResultOf<"get_diff">>;
  /** Takes back the last prompt that changed files. The session must be idle. */
  undo(): Promise<ResultOf<"undo">>;
}

/** A copy of the workspace, with its uncommitted and ignored files. It stays on disk until it is removed. */
export interface WorkingCopy {
  readonly original: string;
  readonly folder: string;
  readonly label: string;
  /** What was changed in it, and the workspace lacks. Commits are never applied. */
  diff(): Promise<Diff & { hasCommits: boolean }>;
  /**
   * Merges its changes into the workspace, and names those that it left out. It waits for the session to be idle, and
   * makes an undo step of its own. In a headless run it acts at once, as a part of that run. Passing the result of a
   * `diff()` made just now spares a second search of the copy.
   */
  apply(signal: AbortSignal, shown?: Diff): Promise<UnsavedPath[]>;
  /** Leaves it for a later `takeLeft`. */
  release(): void;
  remove(): Promise<void>;
}

export interface CopyControl {
  make(label: string, signal?: AbortSignal): Promise<WorkingCopy>;
  /** The copies of this workspace that were released, or whose process has ended. */
  takeLeft(): Promise<WorkingCopy[]>;
}

export interface ChildOptions {
  prompt: string;
  /** What observers, such as traces, call it. */
  name?: string;
  /** Replaces Belay's own words; the project's instructions stay. */
  systemPrompt?: string;
  /** A model, or a pattern such as "sonnet:high". Defaults to the parent's. */
  model?: Model | string;
  /**
   * Names or patterns; all of the parent's active tools by default. What the parent lacks is left out, except that
   * read brings grep, find and ls within reach.
   */
  tools?: string[];
  /** Tools whose calls fail. They stay declared, so that the child can reuse the parent's cached prefix. */
  refusedTools?: string[];
  /** The child outlives the parent's run, though not its extensions. It writes in `copy`, or else only reads. */
  background?: { copy?: WorkingCopy };
  signal?: AbortSignal;
  onEvent?(event: SessionEvent): void;
  /** `steer` gives the child words of the user's before its next request. */
  onStart?(child: { steer(words: string): void }): void;
}

export interface ChildResult {
  outcome: Outcome;
  /** Its last words, however it ended. */
  text: string;
  /** Already counted in the parent, so a tool must not return it again as `usage`. */
  usage: Usage;
  turns: number;
}

/** What every handler is given. Its properties are always current. */
export interface ExtensionContext {
  readonly ui: ExtensionUIContext;
  readonly mode: "tui" | "rpc" | "json" | "print";
  /** Whether anybody can answer a dialog. */
  readonly hasUI: boolean;
  /** The project on this machine. Tools work in `workspace.cwd`. */
  readonly cwd: string;
  readonly agentDir: string;
  readonly sessionManager: ReadonlySessionManager;
  readonly modelRegistry: ModelRegistry;
  readonly model: Model | undefined;
  readonly scopedModels: readonly ScopedModel[];
  readonly thinkingLevel: ThinkingLevel;
  /** The run's, while there is one. */
  readonly signal: AbortSignal | undefined;
  isIdle(): boolean;
  isProjectTrusted(): boolean;
  hasPendingMessages(): boolean;
  abort(): void;
  /** Quits once the session is idle. */
  shutdown(): void;
  getContextUsage(): ContextUsage | undefined;
  getSystemPrompt(): string;
  /** Stops the run, if there is one, and compacts. */
  compact(options?: {
    customInstructions?: string;
    onComplete?(result: CompactionResult): void;
    onError?(error: Error): void;
  }): void;

  /** Files and processes with the model's rights. What a run changes through it can be undone. */
  readonly workspace: Workspace;
  readonly sandbox: SandboxControl;
  readonly jobs: Pick<Jobs, "list" | "get" | "wait" | "stop" | "readLog" | "onChange" | "onEnd">;
  readonly checkpoints: CheckpointControl;
  readonly copies: CopyControl;
  /** The most that one tool result should hold, for the current model. */
  readonly outputLimits: Limits;
  /** Runs a shell command in `workspace`, with no time limit. Its output is masked and cut. */
  runCommand(command: string, options?: UserCommandOptions): Promise<BashResult>;
  /** A web page as text. The user may be asked about its host, and a refusal is thrown. */
  fetchPage(url: string, signal?: AbortSignal): Promise<Page>;
  /** A copy of text or JSON with placeholders for its secrets. */
  maskSecrets<Value>(value: Value): Value;
  /** An image in a size and format that providers take. Undefined if the bytes are no image, or a damaged one. */
  fitImage(bytes: Uint8Array): Promise<ImageContent | undefined>;
  /**
   * Runs a prompt in a child session with a context of its own. The child shares this session's sandbox, guards,
   * undo, user and limits, and is stopped with it. Children nest two deep. Rejects only if the child cannot start.
   */
  runChild(options: ChildOptions): Promise<ChildResult>;
}

export interface ExtensionToolContext extends ExtensionContext {
  /** What `executeTool` can call. */
  readonly tools: readonly AgentTool[];
  /** Calls another tool through the same gate as the model does. It never rejects. */
  executeTool(
    name: string,
    args: Record<string, unknown>,
    options?: { signal?: AbortSignal; onUpdate?(partial: AgentToolResult): void },
  ): Promise<{ toolCall: ToolCall; result: AgentToolResult; isError: boolean }>;
}

export interface SendOptions {
  /** Starts a run in an idle session. In a busy one, false stores the message without steering. */
  triggerTurn?: boolean;
  /** "nextTurn" waits for the user's next prompt. Defaults to "steer". */
  deliverAs?: "steer" | "followUp" | "nextTurn";
}

export interface SendUserOptions {
  /** How it waits in a busy session. Defaults to "followUp". */
  deliverAs?: "steer" | "followUp";
  /** Treats a leading slash as if it had been typed. */
  expandPromptTemplates?: boolean;
}

interface Replacing {
  /** Runs in the new session, once its extensions have started. */
  withSession?(ctx: ReplacedSessionContext): Promise<void>;
}

type Cancellable = Promise<{ cancelled: boolean }>;

/** For commands alone: from an event handler these would wait for the run that waits for the handler. */
export interface ExtensionCommandContext extends ExtensionContext {
  getSystemPromptOptions(): SystemPromptOptions;
  waitForIdle(): Promise<void>;
  newSession(
    options?: Replacing & { parentSession?: string; setup?(history: SessionManager): Promise<void> },
  ): Cancellable;
  fork(entryId: string, options?: Replacing & { position?: "before" | "at" }): Cancellable;
  switchSession(sessionPath: string, options?: Replacing): Cancellable;
  navigateTree(
    targetId: string,
    options?: SummaryChoices & { summarize?: boolean; restoreFiles?: boolean },
  ): Cancellable;
  reload(): Promise<void>;
}

export interface ReplacedSessionContext extends ExtensionCommandContext {
  sendMessage(message: MessageDraft, options?: SendOptions): Promise<void>;
  sendUserMessage(content: string | InputContent[], options?: SendUserOptions): Promise<void>;
}
