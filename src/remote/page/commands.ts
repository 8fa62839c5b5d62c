// What typed text does: the page's own slash commands, and everything that goes to the session.
import { fullName } from "../../ai/model.ts";
import { UserError } from "../../base/errors.ts";
import { formatCost, plural } from "../../base/format.ts";
import { plainText } from "../../base/plain-text.ts";
import { sendMessage } from "../../protocol/consent.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { type Attachment, mentionsIn } from "../../protocol/mentions.ts";
import type { Question } from "../../protocol/ui.ts";
import type { RemoteSession } from "../client/remote-session.ts";
import { showDiff } from "./changes.ts";
import { showDialog } from "./dialog.ts";
import { element } from "./dom.ts";
import { chooseModel } from "./model-choice.ts";
import type { Draft } from "./outbox.ts";

/** What commands need of the session's view. */
export interface CommandContext {
  session: RemoteSession;
  /** The question that was on the screen. */
  question: Question | undefined;
  travel(type: "undo" | "redo"): Promise<void>;
  /** Lets work go on in the background, and shows its failure. */
  attempt(work: () => Promise<unknown>): void;
}

type Run = (context: CommandContext, text: string | undefined) => Promise<unknown>;

export const PAGE_COMMANDS = new Map<string, [description: string, run: Run]>([
  ["model", ["Choose the model and the thinking level", ({ session }) => chooseModel(session)]],
  ["diff", ["Show what the last prompt changed", ({ session }) => showDiff(session)]],
  ["undo", ["Take back the last prompt that changed files", ({ travel }) => travel("undo")]],
  ["redo", ["Take back an undo", ({ travel }) => travel("redo")]],
  [
    "compact",
    [
      "Summarise the older messages",
      ({ session }, text) => session.send({ type: "compact", customInstructions: text }),
    ],
  ],
  ["new", ["Start another session", startNew]],
  ["clear", ["The same as /new", startNew]],
  ["session", ["Show this session's model, sandbox, tokens and cost", describeSession]],
  ["status", ["The same as /session", describeSession]],
  ["cost", ["The same as /session", describeSession]],
  ["name", ["Name the session", ({ session }, name = "") => session.send({ type: "set_session_name", name })]],
  ["login", ["Sign in or store a key", ({ session }, provider) => session.send({ type: "login", provider })]],
  ["reload", ["Read settings, instructions and extensions again", ({ session }) => session.send({ type: "reload" })]],
  [
    "trust",
    [
      "Run this project's own settings and extensions with all of your rights; /trust no stops that",
      ({ session }, word = "yes") => session.send({ type: "set_trust", trusted: word === "yes" }),
    ],
  ],
]);

async function startNew(): Promise<void> {
  location.hash = "new";
}

async function describeSession({ session }: CommandContext): Promise<void> {
  const { sessionId, userMessages, toolCalls, tokens, cost } = await session.send({ type: "get_session_stats" });
  const { cwd, model, sandbox } = session.state;
  const lines = [
    `Model: ${model ? fullName(model) : "none"}`,
    `Folder: ${cwd}`,
    `Sandbox: ${sandbox}`,
    `So far: ${plural(userMessages, "prompt")}, ${plural(toolCalls, "tool call")}, ${plural(tokens.total, "token")}`,
    `Cost: ${formatCost(cost)}`,
    `Id: ${sessionId}`,
  ];
  const content = element("div", { className: "plain" }, plainText(lines.join("\n")));
  await showDialog({ title: "This session", content, dismissal: "Close" });
}

const SLASH_COMMAND = /^\/([^\s/]+)(?:\s+(\S.*?))?\s*$/s;

/** Resolves once the session has what was typed. An unknown command is refused, or the model would take it for a prompt. */
export async function sendDraft(context: CommandContext, { text: message, images }: Draft): Promise<void> {
  const { session, question, attempt } = context;
  if (/^!!?\s*[^\s!]/.test(message))
    throw new UserError(
      "The page has no terminal for ! commands. Use belay attach, or put a space first to send this as a message.",
    );
  const [, name, rest] = SLASH_COMMAND.exec(message) ?? [];
  if (name) {
    const theirs = (await session.send({ type: "get_commands" })).commands.find((command) => command.name === name);
    const [, run] = PAGE_COMMANDS.get(name) ?? [];
    // These two kinds may take long, and ask questions.
    if (run) return attempt(() => run(context, rest));
    if (theirs?.source === "extension")
      return attempt(() => session.send({ type: "prompt", message, streamingBehavior: "steer" }));
    if (!theirs)
      throw new UserError(
        `There is no /${name} here. Type / for the list, or put a space first to send it as a message.`,
      );
  }
  const attachments = await attachmentsIn(message, session);
  await sendMessage(session, { type: "prompt", message, images, attachments, streamingBehavior: "steer" }, question);
}

async function attachmentsIn(message: string, session: SessionHandle): Promise<Attachment[]> {
  const mentions = mentionsIn(message);
  const files = new Set(mentions.length > 0 ? (await session.send({ type: "list_files" })).files : []);
  const found = mentions.flatMap((readings) => readings.find(({ path }) => files.has(path)) ?? []);
  return [...new Map(found.map((attachment) => [JSON.stringify(attachment), attachment])).values()];
}
