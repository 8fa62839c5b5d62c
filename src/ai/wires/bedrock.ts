// Amazon Bedrock's ConverseStream.
import type { CallDraft } from "../assembler.ts";
import { type AssistantMessage, blocksOf, type InputContent, type Tool, toolCallsOf } from "../messages.ts";
import type { Model } from "../model.ts";
import { bedrockAddress, signForBedrock } from "./bedrock-auth.ts";
import { awsFramer } from "./bedrock-frames.ts";
import { cacheTtl, claudeSettings, markForCache } from "./claude.ts";
import { bearer, encodeTurns, endpoint, type TurnEncoder } from "./encoding.ts";
import type { Ending, Prompt, Wire } from "./wire.ts";

interface Turn {
  role: "user" | "assistant";
  content: object[];
}

interface ConverseEvent {
  contentBlockStart?: { contentBlockIndex: number; start?: { toolUse?: { toolUseId: string; name: string } } };
  contentBlockDelta?: {
    contentBlockIndex: number;
    delta?: {
      text?: string;
      toolUse?: { input: string };
      reasoningContent?: { text?: string; signature?: string; redactedContent?: string };
    };
  };
  contentBlockStop?: object;
  messageStop?: { stopReason: string };
  metadata?: {
    usage?: {
      inputTokens: number;
      outputTokens: number;
      cacheReadInputTokens?: number;
      cacheWriteInputTokens?: number;
      cacheDetails?: { ttl: string; inputTokens: number }[];
    };
  };
}

const REASONS: Record<string, Ending["reason"]> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  content_filtered: "filtered",
  guardrail_intervened: "filtered",
  malformed_model_output: "failed",
  malformed_tool_use: "failed",
};

export const bedrock: Wire<ConverseEvent> = {
  encode(prompt) {
    const { model, options, systemPrompt } = prompt;
    const { temperature, ...modelFields } = modelSettings(prompt);
    const cached =
      prompt.cache !== "none" && is(model, /claude(?![- ](?:v2|instant|3[- ](?:haiku|sonnet|opus|5.sonnet)))/i);
    const cachePoint = cached ? [{ cachePoint: { type: "default", ttl: cacheTtl(prompt) } }] : [];
    const turns = encodeTurns(prompt.messages, model, encoder);
    const tools = declaredTools(prompt).map(({ name, description, parameters }) => ({
      toolSpec: { name, description: description || undefined, inputSchema: { json: parameters } },
    }));
    // At its highest effort, Nova sets its own limit.
    const maxTokens = is(model, /nova/i) && prompt.thinking?.effort === "high" ? undefined : prompt.maxTokens;
    const body = {
      messages: cached
        ? markForCache(turns, (turn) => ({ ...turn, content: [...turn.content, ...cachePoint] }))
        : turns,
      system: systemPrompt ? [{ text: systemPrompt }, ...cachePoint] : undefined,
      toolConfig: tools.length > 0 ? { tools } : undefined,
      inferenceConfig: { maxTokens, temperature },
      additionalModelRequestFields: { ...modelFields, ...model.samplingParams },
    };
    const url = endpoint(bedrockAddress(prompt).baseUrl, `/model/${encodeURIComponent(model.id)}/converse-stream`);
    return { url, headers: { authorization: bearer(options.apiKey) }, body };
  },

  authorize: signForBedrock,
  framer: awsFramer,

  decoder(reply, ending) {
    const calls = new Map<number, CallDraft>();
    return ({ contentBlockStart: start, contentBlockDelta: change, contentBlockStop, messageStop, metadata }) => {
      const toolUse = start?.start?.toolUse;
      if (toolUse) calls.set(start.contentBlockIndex, reply.startCall(toolUse.name, toolUse.toolUseId));
      if (change?.delta) {
        const { text, toolUse, reasoningContent: thought } = change.delta;
        const draft = calls.get(change.contentBlockIndex);
        if (text) reply.text(text);
        if (toolUse && draft) reply.callArguments(draft, toolUse.input);
        if (thought) {
          const block = reply.thinking(thought.text ?? "");
          const opaque = thought.signature ?? thought.redactedContent;
          if (opaque) block.thinkingSignature = (block.thinkingSignature ?? "") + opaque;
          if (thought.redactedContent) block.redacted = true;
        }
      }
      if (contentBlockStop) reply.endBlock();
      if (messageStop) {
        ending.raw = messageStop.stopReason;
        ending.reason = REASONS[messageStop.stopReason] ?? "stop";
      }
      const usage = metadata?.usage;
      if (!usage) return;
      reply.usage({
        input: usage.inputTokens,
        output: usage.outputTokens,
        cacheRead: usage.cacheReadInputTokens,
        cacheWrite: usage.cacheWriteInputTokens,
        cacheWrite1h: usage.cacheDetails?.find(({ ttl }) => ttl === "1h")?.inputTokens,
      });
    };
  },
};

/** The id of an inference profile says nothing of its model, so the name counts too. */
function is({ id, name }: Model, family: RegExp): boolean {
  return family.test(id) || (id.startsWith("arn:") && family.test(name));
}

/** Converse has no setting for thinking: each family takes its own. */
function modelSettings(prompt: Prompt): { temperature?: number; [field: string]: unknown } {
  const { model, options, thinking } = prompt;
  if (is(model, /claude/i)) return claudeSettings(prompt);
  if (thinking && is(model, /nova/i))
    return { reasoningConfig: { type: "enabled", maxReasoningEffort: thinking.effort } };
  return { temperature: options.temperature, reasoning_effort: is(model, /gpt-oss/i) ? thinking?.effort : undefined };
}

/** A history that holds calls is refused unless some tool is declared. */
function declaredTools({ tools, messages }: Prompt): Tool[] {
  if (
    tools.length > 0 ||
    !messages.some((message) => message.role === "assistant" && toolCallsOf(message).length > 0)
  ) {
    return tools;
  }
  return [
    {
      name: "none",
      description: "No tool is available. Do not call this.",
      parameters: { type: "object", properties: {} },
    },
  ];
}

const encoder: TurnEncoder<Turn> = {
  input(messages, model) {
    const content = messages.flatMap((message) => {
      const blocks = blocksOf(message).map(inputBlock);
      if (message.role === "user") return blocks;
      const status = message.isError && is(model, /claude|nova/i) ? "error" : undefined;
      return [{ toolResult: { toolUseId: message.toolCallId, content: blocks, status } }];
    });
    return [{ role: "user", content }];
  },
  reply: (content, model) => [{ role: "assistant", content: content.flatMap((block) => replyBlock(block, model)) }],
};

function inputBlock(block: InputContent): object {
  if (block.type === "text") return { text: block.text };
  return { image: { format: block.mimeType.replace("image/", ""), source: { bytes: block.data } } };
}

function replyBlock(block: AssistantMessage["content"][number], model: Model): object[] {
  if (block.type === "text") return [{ text: block.text }];
  if (block.type === "toolCall")
    return [{ toolUse: { toolUseId: block.id, name: block.name, input: block.arguments } }];
  const { thinking: text, thinkingSignature: signature } = block;
  if (model.compat?.supportsReasoningReplay === false || (!signature && is(model, /claude/i))) return [];
  return [
    { reasoningContent: block.redacted ? { redactedContent: signature } : { reasoningText: { text, signature } } },
  ];
}
