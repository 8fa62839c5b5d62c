import { ExitStatus, UserError } from "../base/errors.ts";
import { resolveUserPath, stateDirOf } from "../config/folders.ts";
import type { CommandOf, CommandType } from "../protocol/commands.ts";
import type { ResultOf } from "../protocol/results.ts";
import type { SessionParts } from "./parts.ts";
import * as reports from "./reports.ts";
import type { Delivery } from "./run/input.ts";
import type { Prompt } from "./run/intake.ts";
import type { Timeline } from "./undo/timeline.ts";

// biome-ignore lint/suspicious/noConfusingVoidType: a command without a result may be served by a function without one
type Returned<Type extends CommandType> = ResultOf<Type> extends undefined ? void : ResultOf<Type>;
type Handlers = {
  [Type in CommandType]: (session: SessionParts, command: CommandOf<Type>) => Returned<Type> | Promise<Returned<Type>>;
};

const switching = (): Promise<typeof import("./navigation/switching.ts")> => import("./navigation/switching.ts");
const tree = (): Promise<typeof import("./navigation/tree.ts")> => import("./navigation/tree.ts");
const signIn = (): Promise<typeof import("./models/sign-in.ts")> => import("./models/sign-in.ts");
const configuring = (): Promise<typeof import("./resources/configuring.ts")> => import("./resources/configuring.ts");
const closed = (): Promise<typeof import("./navigation/closed-sessions.ts")> =>
  import("./navigation/closed-sessions.ts");

async function timelineOf({ conversation, project }: SessionParts): Promise<Timeline> {
  return new (await import("./undo/timeline.ts")).Timeline(conversation.history, project.config.agentDir);
}

/** Queues the prompt even in an idle session, where it waits for the next run. */
async function enqueue(session: SessionParts, prompt: Prompt, delivery: Delivery): Promise<ResultOf<"steer">> {
  const source = session.options.mode === "rpc" ? "rpc" : "interactive";
  const message = await session.harness.intake.interpret(prompt, { source, streamingBehavior: delivery });
  if (message) session.conversation.inbox.add(message, delivery);
  return { disposition: message ? "queued" : "handled" };
}

/** What each command of the protocol does. */
export const HANDLERS: Handlers = {
  prompt: async (session, prompt) => ({ disposition: await session.submit(prompt, prompt.streamingBehavior) }),
  steer: (session, prompt) => enqueue(session, prompt, "steer"),
  follow_up: (session, prompt) => enqueue(session, prompt, "followUp"),
  clear_queue: ({ conversation }) => conversation.inbox.clear(),
  abort: (session, { runId }) => {
    if (runId !== undefined && runId !== session.tasks.id)
      throw new UserError("That run has ended already, so nothing was stopped.", ExitStatus.failed);
    return session.abort();
  },
  abort_retry: ({ runner }) => runner.abortRetry(),
  pause: async ({ runner }) => ({ paused: await runner.pause() }),
  continue: ({ runner }) => runner.continue(),
  wait: async (session) => {
    await session.untilSettled();
    return { outcome: session.runner.lastOutcome };
  },
  extension_ui_response: ({ dialogs }, { id, ...answer }) => dialogs.answer(id, answer),
  compact: async (session, { customInstructions }) => {
    await session.abort({ holdQueue: true });
    return session.exclusively("compaction", (signal) =>
      session.harness.compactor.compactNow(customInstructions, signal),
    );
  },

  bash: ({ conversation, harness, project }, command) =>
    conversation.shell.run(command, { environment: harness.environments.user, workspaces: project.workspaces }),
  abort_bash: ({ conversation }, { id }) => conversation.shell.abort(id),
  read_terminal: async ({ conversation }, { id }) => ({
    output: await (await conversation.shell.terminalOf(id))?.read(),
  }),
  write_terminal: async ({ conversation }, { id, keys, size }) =>
    void (await conversation.shell.terminalOf(id))?.write(keys, size),
  background: ({ project: { jobs } }) => {
    const before = new Set(jobs.list().map(({ id }) => id));
    jobs.backgroundCurrent();
    return { jobIds: jobs.list().flatMap(({ id }) => (before.has(id) ? [] : [String(id)])) };
  },
  get_job_log: ({ project }, { jobId }) => ({ output: project.jobs.readLog(Number(jobId)) }),
  stop_job: async ({ project }, { jobId }) => void (await project.jobs.stop(Number(jobId))),

  get_state: reports.stateOf,
  get_session_stats: reports.statsOf,
  get_context_parts: reports.contextPartsOf,
  get_header: ({ conversation: { history } }) => history.getHeader(),
  get_messages: ({ conversation }) => ({ messages: conversation.transcript.messages }),
  get_last_assistant_text: ({ conversation }) => ({
    text: reports.lastAssistantText(conversation.transcript.messages) ?? null,
  }),
  get_entries: (session, { since }) => reports.entriesSince(session, since),
  get_branch: ({ conversation: { history } }) => ({ entries: history.getBranch() }),
  get_tree: ({ conversation: { history } }) => ({ tree: history.getTree(), leafId: history.getLeafId() }),
  get_fork_messages: (session) => ({ messages: reports.forkPoints(session) }),
  get_commands: ({ extensions }) => ({ commands: extensions.commands() }),
  complete_command: async ({ extensions }, { name, prefix }) => ({
    items: await extensions.completeCommand(name, prefix),
  }),
  list_files: reports.listFiles,

  get_available_models: ({ models }) => ({ models: models.registry.getAvailable() }),
  get_available_thinking_levels: ({ models }) => ({ levels: models.supportedLevels() }),
  set_model: ({ models }, { provider, modelId }) => models.selectById(provider, modelId),
  cycle_model: ({ models }, { direction }) => models.cycle(direction === "backward" ? -1 : 1),
  set_scoped_models: ({ models }, { patterns }) => models.setScope(patterns),
  set_thinking_level: ({ models }, { level }) => models.setThinkingLevel(level),
  cycle_thinking_level: ({ models }) => models.cycleThinkingLevel(),
  login: (session, command) =>
    session.exclusively("turn", async (signal) => (await signIn()).signIn(session, command, signal)),
  logout: async (session, { provider }) => (await signIn()).signOut(session, provider),
  use_local_model: (session, { source }) =>
    session.exclusively("turn", async (signal) => (await signIn()).useLocalModel(session, source, signal)),

  set_steering_mode: ({ project }, { mode }) => project.override({ steeringMode: mode }),
  set_follow_up_mode: ({ project }, { mode }) => project.override({ followUpMode: mode }),
  set_auto_compaction: ({ project }, { enabled }) => project.override({ compaction: { enabled } }),
  set_auto_retry: ({ project }, { enabled }) => project.override({ retry: { enabled } }),
  get_optional_tools: async ({ harness, extensions }) =>
    (await import("./tools/optional-tools.ts")).optionalTools(harness.toolbox, extensions),
  set_optional_tool: async ({ harness, extensions }, { name, isOn }) =>
    (await import("./tools/optional-tools.ts")).switchTool(harness.toolbox, extensions, name, isOn),
  get_settings: ({ project: { settings } }) => ({ settings }),
  set_setting: async (session, { key, value }) => (await configuring()).saveSetting(session, key, value),
  set_trust: async (session, { trusted }) => (await configuring()).decideTrust(session, trusted),
  reload: async (session) => (await switching()).reload(session),

  list_sessions: async (session, command) => (await closed()).listSessions(session, command),
  get_usage: async (session) => (await closed()).usageOfAll(session),
  rename_session: async (session, command) => (await closed()).renameSession(session, command),
  delete_session: async (session, command) => (await closed()).deleteSession(session, command),
  set_session_name: (session, { name }) => session.rename(name),
  set_label: ({ conversation: { history } }, { entryId, label }) => void history.appendLabelChange(entryId, label),
  new_session: async (session, { parentSession }) => (await switching()).newSession(session, parentSession),
  switch_session: async (session, { sessionPath }) => (await switching()).switchSession(session, sessionPath),
  import_session: async (session, { path }) => (await switching()).importFile(session, path),
  fork: async (session, { entryId, position = "before" }) => (await switching()).fork(session, entryId, position),
  clone: async (session) => (await switching()).clone(session),
  navigate_tree: async (session, command) => (await tree()).navigateTree(session, command),
  preview_undo: async (session) => (await timelineOf(session)).preview(),
  undo: async (session, { promptId, ...choices }) =>
    (await tree()).moveInTree(session, "turn", (timeline) => timeline.undo(promptId, choices)),
  redo: async (session, { promptId, force }) =>
    (await tree()).moveInTree(session, "turn", (timeline) => timeline.redo(promptId, { force })),
  get_diff: async (session, { scope = "last", full }) => (await timelineOf(session)).diff(scope, full),

  export_html: async ({ conversation: { history }, project: { config, workspaces } }, { outputPath, tree }) => {
    const target = resolveUserPath(config.cwd, outputPath ?? `belay-session-${history.getSessionId()}.html`);
    return (await import("../export/export.ts")).exportSession(history, {
      target,
      tree,
      masker: await workspaces.secrets.maskerForExport(),
    });
  },
  share: async ({ conversation: { history }, project: { config, workspaces }, dialogs }) => {
    const confirm = (summary: string): Promise<boolean> => dialogs.confirm("Share this session?", summary);
    const { shareSession } = await import("../export/share.ts");
    const stateDir = stateDirOf(config.agentDir);
    return (
      (await shareSession(history, { masker: await workspaces.secrets.maskerForExport(), stateDir, confirm })) ?? null
    );
  },
};
