import { THINKING_LEVELS } from "../ai/model.ts";
import { UserError } from "../base/errors.ts";
import { describeProblems, isRecord, problemsOf } from "../base/schema.ts";
import { didYouMean } from "../base/suggest.ts";
import { boolean, count, listOf, oneOf, string, type TypeOf } from "./schema-parts.ts";

type Typed<Schemas> = { -readonly [Key in keyof Schemas]: TypeOf<Schemas[Key]> };
type None = Record<never, never>;

/** The JSON Schema of a command's fields. `fields` is never set: it only carries their type. */
interface CommandSchema<Fields> {
  type: "object";
  description: string;
  properties: Record<string, object>;
  required: string[];
  readonly fields?: Fields;
}

function command<const Required extends object = None, const Optional extends object = None>(
  description: string,
  required?: Required,
  optional?: Optional,
): CommandSchema<Typed<Required> & Partial<Typed<Optional>>> {
  return {
    type: "object",
    description,
    properties: { ...required, ...optional },
    required: Object.keys(required ?? {}),
  };
}

const image = {
  type: "object",
  properties: { type: { const: "image" }, data: string, mimeType: string },
  required: ["type", "data", "mimeType"],
} as const;
const attachment = {
  type: "object",
  properties: { path: string, text: string, firstLine: count, lastLine: count },
  required: ["path"],
} as const;
const range = { type: "object", properties: { start: count, end: count }, required: ["start", "end"] } as const;
/**
 * `attachments` are files to put in the message, read from the workspace unless they come with their `text`.
 * `pastes` mark the parts of `message` to show folded.
 */
const promptParts = { images: listOf(image), attachments: listOf(attachment), pastes: listOf(range) } as const;
const bashId = { type: ["string", "number"] } as const;
const cells = { type: "integer", minimum: 1, maximum: 65_535 } as const;
const size = { type: "object", properties: { columns: cells, rows: cells }, required: ["columns", "rows"] } as const;
const terminal = { ...size, properties: { ...size.properties, name: string } } as const;
const queueMode = oneOf("one-at-a-time", "all");

/** The one table of commands: their types, validation and reference come from it. pi's 33 come first. */
export const COMMANDS = {
  prompt: command(
    "Start a run, or queue the message if one is going.",
    { message: string },
    { ...promptParts, streamingBehavior: oneOf("steer", "followUp") },
  ),
  steer: command("Queue a message for after the current tool calls.", { message: string }, promptParts),
  follow_up: command("Queue a message for when the model has stopped.", { message: string }, promptParts),
  abort: command(
    "Stop the run, and answer once the session is idle. It is refused if `runId` names another run.",
    {},
    { runId: string },
  ),
  clear_queue: command("Take back the queued messages."),
  new_session: command("Start an empty session.", {}, { parentSession: string }),
  switch_session: command("Open another session file.", { sessionPath: string }),
  fork: command(
    "Copy the branch up to a user message into a new session.",
    { entryId: string },
    { position: oneOf("before", "at") },
  ),
  clone: command("Copy the whole branch into a new session."),
  get_state: command("The model, the modes and whether a run is going."),
  get_messages: command("The messages in the context."),
  get_entries: command("Every entry in file order, or those after one.", {}, { since: string }),
  get_tree: command("Every entry, as a tree."),
  get_fork_messages: command("The user messages that a fork can start from."),
  get_last_assistant_text: command("The text of the last reply."),
  get_session_stats: command("Counts, tokens, cost and context use."),
  get_commands: command("The slash commands of extensions, templates and skills."),
  get_available_models: command("The models that have credentials."),
  get_available_thinking_levels: command("The levels that the model has."),
  set_model: command("Change the model.", { provider: string, modelId: string }),
  cycle_model: command("Go to the next model in the scope.", {}, { direction: oneOf("forward", "backward") }),
  set_thinking_level: command("Change the thinking level.", { level: oneOf(...THINKING_LEVELS) }),
  cycle_thinking_level: command("Go to the next thinking level."),
  set_steering_mode: command("Choose how many steering messages enter a turn.", { mode: queueMode }),
  set_follow_up_mode: command("Choose how many follow-ups enter a turn.", { mode: queueMode }),
  set_auto_compaction: command("Switch automatic compaction.", { enabled: boolean }),
  set_auto_retry: command("Switch automatic retries.", { enabled: boolean }),
  abort_retry: command("Give up the retry that is being waited for."),
  set_session_name: command("Name the session.", { name: string }),
  compact: command("Summarise the older messages now.", {}, { customInstructions: string }),
  bash: command(
    "Run the user's own command, unconfined. With `terminal`, it gets one with those `columns`, `rows` and `name`, which you must read.",
    { command: string },
    { excludeFromContext: boolean, id: bashId, terminal },
  ),
  abort_bash: command("Stop the user's commands, or one of them.", {}, { id: bashId }),
  export_html: command("Write the session as .html, .md or .jsonl.", {}, { outputPath: string, tree: boolean }),

  extension_ui_response: command(
    "Answer a question that is still open. `words` refuse it, and go to the model.",
    { id: string },
    { value: string, confirmed: boolean, cancelled: boolean, words: string },
  ),
  read_terminal: command("What a `bash` command has drawn since the last read. At its end, there is no `output`.", {
    id: bashId,
  }),
  write_terminal: command(
    "Type into a `bash` command's terminal, or resize it.",
    { id: bashId },
    { keys: string, size },
  ),
  wait: command("Answer once the session is idle."),
  pause: command("End the run once the current turn is complete, and answer when the session is idle."),
  continue: command("Go on with a run that was paused or cut short, without a new message."),
  get_header: command("The first line of the session file."),
  get_branch: command("The entries from the root to the leaf."),
  navigate_tree: command(
    "Move to another entry, in place.",
    { targetId: string },
    {
      summarize: boolean,
      customInstructions: string,
      replaceInstructions: boolean,
      label: string,
      restoreFiles: boolean,
    },
  ),
  set_label: command("Label an entry, or clear its label.", { entryId: string }, { label: string }),
  list_sessions: command(
    "Stored sessions of this folder or of all, newest first.",
    {},
    { words: string, all: boolean, limit: count },
  ),
  rename_session: command("Name a stored session, or clear its name.", { sessionPath: string, name: string }),
  delete_session: command("Delete a stored session that is not open, for good.", { sessionPath: string }),
  import_session: command("Copy a session file into this folder's sessions and open it.", { path: string }),
  share: command("Upload the session as a secret gist, after a confirmation."),
  preview_undo: command("The prompts that an undo and a redo would apply to, with their files and what is in doubt."),
  undo: command(
    "Take back the last prompt that changed files, and the conversation from there. It is refused if `promptId` names another. `keep` leaves paths alone, `take` takes them back although someone else has changed them, `git` puts HEAD back too, and `force` goes on without what cannot be restored.",
    {},
    { promptId: string, keep: listOf(string), take: listOf(string), git: boolean, force: boolean },
  ),
  redo: command(
    "Take back an undo. It is refused if `promptId` names another prompt.",
    {},
    { promptId: string, force: boolean },
  ),
  get_diff: command(
    "What the last prompt, or the whole branch, did to the files. `full` adds lock files and ignored files.",
    {},
    { scope: oneOf("last", "session"), full: boolean },
  ),
  background: command("Turn the running command into a job."),
  get_job_log: command("The end of a job's output.", { jobId: string }),
  stop_job: command("Stop a job.", { jobId: string }),
  get_context_parts: command("What fills the context window, in estimated tokens."),
  get_usage: command("The cost and the tokens of all stored sessions, by day, model, project and session."),
  list_files: command("The workspace's files that are not ignored, for completion."),
  complete_command: command("Completions for the argument of a slash command.", { name: string, prefix: string }),
  get_optional_tools: command("Belay's own tools that can be switched on and off."),
  set_optional_tool: command("Switch one of them on or off for this session.", { name: string, isOn: boolean }),
  get_settings: command("The settings in effect."),
  set_setting: command(
    "Change one of the user's settings, by its dotted key; without a value, remove it.",
    { key: string },
    { value: {} },
  ),
  set_scoped_models: command("Choose the models to cycle through.", { patterns: listOf(string) }),
  set_trust: command("Save whether this project is trusted, and reload.", { trusted: boolean }),
  reload: command("Read settings, instructions and extensions again."),
  login: command(
    "Sign in or store a key, through questions.",
    {},
    { provider: string, method: oneOf("oauth", "api_key") },
  ),
  logout: command("Remove a provider's stored credentials.", {}, { provider: string }),
  use_local_model: command("Fetch a GGUF model and run it on this machine.", {}, { source: string }),
};

export type CommandType = keyof typeof COMMANDS;
export type CommandOf<Type extends CommandType> = { type: Type } & NonNullable<(typeof COMMANDS)[Type]["fields"]>;
export type Command = { [Type in CommandType]: CommandOf<Type> }[CommandType];

/** Checks a command that came from outside. Fields that it does not know are dropped, and null means absent. */
export function parseCommand(value: unknown): Command {
  if (!isRecord(value) || typeof value.type !== "string") {
    throw new UserError('A command is a JSON object with a "type", such as {"type":"get_state"}.');
  }
  if (!Object.hasOwn(COMMANDS, value.type)) {
    throw new UserError(`Unknown command: ${value.type}.${didYouMean(value.type, Object.keys(COMMANDS))}`);
  }
  const schema = COMMANDS[value.type as CommandType];
  const names = ["type", ...Object.keys(schema.properties)].filter((name) => (value[name] ?? null) !== null);
  const given = Object.fromEntries(names.map((name) => [name, value[name]]));
  const problems = problemsOf(schema, given);
  if (problems.length > 0) throw new UserError(`Invalid ${value.type}: ${describeProblems(problems, "the command")}.`);
  return given as Command;
}
