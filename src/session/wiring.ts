// The one file that makes a session's parts, and gives each what it needs. What can be replaced is passed as a function.
import type { ModelRegistry } from "../ai/registry.ts";
import { UserError } from "../base/errors.ts";
import { destinationOf, isWithin } from "../base/paths.ts";
import { AGENT_MARKS } from "../config/folders.ts";
import type { SettingsFile } from "../config/settings-schema.ts";
import type { SessionManager } from "../history/session-manager.ts";
import { Jobs } from "../processes/jobs.ts";
import { Conversation } from "./conversation.ts";
import { Harness } from "./harness.ts";
import type { SessionHooks } from "./hooks.ts";
import { ModelChoice } from "./models/model-choice.ts";
import { configOf } from "./options.ts";
import type { Inheritance, SessionParts } from "./parts.ts";
import { Project, type ProjectFiles, settingsOf } from "./project.ts";
import { Runner } from "./run/runner.ts";
import { type WorkspaceBasis, Workspaces } from "./tools/workspaces.ts";
import { UndoRecorder } from "./undo/recorder.ts";

const hooksOf = (session: SessionParts) => (): SessionHooks => session.extensions.hooks;

export function wireModels(session: SessionParts, registry: ModelRegistry): ModelChoice {
  const { options, events, dialogs } = session;
  return new ModelChoice({
    registry,
    options,
    events,
    dialogs,
    settings: () => session.project.settings,
    history: () => session.conversation.history,
    budget: () => session.runner.budget,
    cacheKey: () => session.root.conversation.history.getSessionId(),
    hooks: hooksOf(session),
  });
}

export function wireRunner(session: SessionParts): Runner {
  const { options, models, events, tasks, dialogs } = session;
  events.subscribe(({ type }) => type === "agent_end" && !session.parent && session.project.workspaces.endRun());
  events.subscribe(
    ({ type }) => (type === "agent_start" || type === "message_update") && session.project.workspaces.prepare(),
  );
  return new Runner({
    limits: options,
    isClosed: () => session.isClosed,
    parentLimits: () => session.parent?.runner.currentLimits(),
    current() {
      const { transcript, inbox, undo } = session.conversation;
      const { prompt, toolbox, gate, clearer, compactor, requester } = session.harness;
      return {
        transcript,
        inbox,
        undo,
        prompt,
        toolbox,
        gate,
        clearer,
        compactor,
        requester,
        models,
        events,
        tasks,
        dialogs,
        jobs: session.project.jobs,
        hooks: hooksOf(session),
        obstacle: () => session.root.extensions.obstacle ?? models.costLimitProblem,
        isAttended: () => session.isAttended,
        spent: () => session.spent,
      };
    },
  });
}

/** New workspaces end the jobs of the old ones, so those of `previous` are kept unless they would differ. */
export function wireProject(
  session: SessionParts,
  files: ProjectFiles,
  overrides: SettingsFile,
  previous?: Project,
): Project {
  const { options, dialogs } = session;
  const basis = { ...files, options, settings: settingsOf(files.config, overrides) };
  const common = { ...files, choices: options, overrides, warn: (message: string) => dialogs.warn(message) };
  if (previous?.workspaces.fit(basis))
    return new Project({ ...common, workspaces: previous.workspaces, jobs: previous.jobs });
  const remotes = previous?.config.cwd === files.config.cwd ? previous.workspaces.remotes : undefined;
  const workspaces = wireWorkspaces(session, basis, remotes, (file) => session.conversation.undo.include(file));
  workspaces.useRemote(previous?.workspaces.remote);
  return new Project({ ...common, workspaces, jobs: wireJobs(session, workspaces) });
}

function wireWorkspaces(
  session: SessionParts,
  basis: WorkspaceBasis,
  remotes: string[] | undefined,
  beforeWrite: (file: string) => Promise<void>,
): Workspaces {
  const { models, dialogs, events, tasks } = session;
  return new Workspaces(basis, {
    registry: models.registry,
    dialogs,
    tasks,
    remotes,
    onModeChange: () => events.publishFacts(),
    beforeWrite,
    sessionEnv: () => ({
      ...AGENT_MARKS,
      PI_SESSION_ID: session.conversation.history.getSessionId(),
      PI_SESSION_FILE: session.conversation.history.getSessionFile(),
      PI_PROVIDER: models.model?.provider,
      PI_MODEL: models.model?.id,
      PI_REASONING_LEVEL: models.thinkingLevel,
    }),
  });
}

/** The user's choices hold there as they do for the parent. Without a `copy`, nothing can be written. */
function wireWorkspacesApart(
  session: SessionParts,
  files: ProjectFiles,
  { copy }: NonNullable<Inheritance["apart"]>,
): Workspaces {
  const { options, project } = session.root;
  const copied = copy && { original: copy.original, folder: copy.folder, project: project.config };
  const basis = { ...files, options: { ...options, keepJobs: false }, settings: project.settings, copied };
  const workspaces = wireWorkspaces(session, basis, project.workspaces.remotes, async (file) => {
    if (copy && isWithin(destinationOf(file), copy.original))
      throw new UserError(`${file} is not in your copy of the project. Work in ${files.config.cwd}.`);
  });
  workspaces.useRemote(project.workspaces.remote);
  if (!copy) workspaces.restrict();
  return workspaces;
}

/** The session itself, or the parent whose workspaces and undo history it shares. */
function ownerOfWorkspaces(session: SessionParts): SessionParts {
  const { parent, project } = session;
  return parent?.project.workspaces === project.workspaces ? ownerOfWorkspaces(parent) : session;
}

/** A child has jobs of its own, in its parent's workspaces unless it works apart. */
export function wireChildProject(session: SessionParts, { parent, customPrompt, apart }: Inheritance): Project {
  const { resources, overrides, instructions } = parent.project;
  const files = { config: configOf(session.options), resources };
  const workspaces = apart ? wireWorkspacesApart(session, files, apart) : parent.project.workspaces;
  return new Project({
    ...files,
    overrides,
    workspaces,
    choices: session.options,
    jobs: wireJobs(session, workspaces),
    instructions: { ...instructions, customPrompt: customPrompt ?? instructions.customPrompt },
    warn: (message) => session.dialogs.warn(message),
  });
}

function wireJobs(session: SessionParts, workspaces: Workspaces): Jobs {
  const { events, runner } = session;
  const jobs = new Jobs();
  // The model could not read a log on this machine from another one.
  jobs.logs.objection = () => workspaces.remote && "the workspace is remote; send long output to a file";
  jobs.onChange(() => events.publishFacts());
  jobs.onEnd((job) => {
    if (job.exitCode === 0 && !job.stoppedBy) void session.conversation.undo.includeJobs();
    runner.onJobEnd(job);
  });
  return jobs;
}

export function wireConversation(session: SessionParts, history: SessionManager): Conversation {
  const { options, events, dialogs } = session;
  if (options.mode === "tui" || options.mode === "rpc") history.readAhead();
  const undo = new UndoRecorder({
    history,
    agentDir: session.project.config.agentDir,
    // Another machine's files cannot be saved.
    isOff: () => options.noUndo === true || session.project.workspaces.remote !== undefined,
    isAttended: () => session.isAttended,
    hasChildren: () => session.children.size > 0,
    watcher: () => session.project.workspaces.sandbox,
    warn: (message) => dialogs.warn(message),
  });
  return new Conversation({
    history,
    undo,
    events,
    hooks: hooksOf(session),
    modeOf: (delivery) => session.project.settings[delivery === "steer" ? "steeringMode" : "followUpMode"],
  });
}

export function wireHarness(session: SessionParts): Harness {
  const { project, conversation, options, models, runner, events, tasks, dialogs } = session;
  project.jobs.numberAfter(conversation.lastJobId);
  return new Harness({
    project,
    conversation,
    options,
    models,
    events,
    tasks,
    dialogs,
    runCommand: (text) => session.extensions.runCommand(text),
    undo: ownerOfWorkspaces(session).conversation.undo,
    firstHistory: session.root.conversation.history,
    outlook() {
      if (!runner.isWithinLimits) return undefined;
      if (runner.isRunning) return "running";
      return session.isAttended ? "resting" : undefined;
    },
    hooks: hooksOf(session),
  });
}
