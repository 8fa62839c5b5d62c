import type { AgentContext, ClientCapabilities, PermissionOptionKind, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { UserError } from "../../base/errors.ts";
import { isRecord } from "../../base/schema.ts";
import type { Answer, Question } from "../../protocol/ui.ts";
import { fenced, textContent } from "./tool-calls.ts";

export interface Editor {
  client: AgentContext;
  capabilities: ClientCapabilities;
}

interface Asking extends Editor {
  sessionId: string;
  /** Withdraws the question. */
  signal: AbortSignal;
}

/** Every editor can ask for permission. Other questions use a form, if it has those. */
export async function ask(question: Question, asking: Asking): Promise<Answer> {
  const hasForms = Boolean(asking.capabilities.elicitation?.form);
  if (question.method === "confirm") {
    const label = await requestPermission(question, ["Yes", "No"], asking);
    return label === undefined ? { cancelled: true } : { confirmed: label === "Yes" };
  }
  let value: string | undefined;
  if (question.method === "select" && (question.toolCallId || !hasForms)) {
    value = await requestPermission(question, question.options, asking);
  } else if (hasForms && !(question.method === "input" && question.secret)) {
    value = await requestForm(question, asking);
  } else throw new UserError("It cannot be answered in this editor. Use Belay in a terminal for it.");
  return value === undefined ? { cancelled: true } : { value };
}

/** The kind only chooses the button's icon and key; the answer is the label. */
function kindOf(label: string): PermissionOptionKind {
  if (/^(no|deny|block|reject|cancel|never|do not|don't)\b/i.test(label)) return "reject_once";
  return /^always\b/i.test(label) ? "allow_always" : "allow_once";
}

async function requestPermission(
  { id, title, message, toolCallId }: { id: string; title: string; message?: string; toolCallId?: string },
  labels: string[],
  { client, sessionId, signal }: Asking,
): Promise<string | undefined> {
  const update = (toolCallId: string, status: "in_progress" | "completed" | "failed"): Promise<void> =>
    client.notify("session/update", { sessionId, update: { sessionUpdate: "tool_call_update", toolCallId, status } });
  const content = [textContent(fenced([title, message].filter(Boolean).join("\n")))];
  // A request must be about a call, so a question that has none stands in for one.
  const standIn = { toolCallId: id, title: title.split("\n", 1).join(), content };
  if (!toolCallId)
    await client.notify("session/update", { sessionId, update: { sessionUpdate: "tool_call", ...standIn } });
  const toolCall: ToolCallUpdate = toolCallId ? { toolCallId, status: "pending", content } : standIn;
  const options = labels.map((name) => ({ optionId: name, name, kind: kindOf(name) }));
  const { outcome } = await client.request(
    "session/request_permission",
    { sessionId, toolCall, options },
    { cancellationSignal: signal },
  );
  const label = outcome.outcome === "selected" ? labels.find((one) => one === outcome.optionId) : undefined;
  if (!toolCallId) await update(id, label ? "completed" : "failed");
  else if (label && !signal.aborted) await update(toolCallId, "in_progress");
  return label;
}

async function requestForm(question: Question, { client, sessionId, signal }: Asking): Promise<string | undefined> {
  const answer = {
    type: "string",
    title: "Answer",
    description: question.method === "input" ? question.placeholder : undefined,
    default: question.method === "editor" ? question.prefill : undefined,
    enum: question.method === "select" ? question.options : undefined,
  } as const;
  const response = await client.request(
    "elicitation/create",
    {
      mode: "form",
      sessionId,
      message: [question.title, "message" in question && question.message].filter(Boolean).join("\n"),
      requestedSchema: { type: "object", properties: { answer }, required: ["answer"] },
    },
    { cancellationSignal: signal },
  );
  const value = response.action === "accept" && isRecord(response.content) && response.content.answer;
  return typeof value === "string" ? value : undefined;
}
