// Mistral's chat API is Chat Completions, except that thinking is part of the content and unknown fields are refused.
import { textOf } from "../messages.ts";
import { type CompletionChunk, completionsDecoder } from "./completions-decoder.ts";
import { chatTurns } from "./completions-messages.ts";
import { bearer, encodeTurns, endpoint, type TurnEncoder } from "./encoding.ts";
import { chatTool } from "./openai-completions.ts";
import { cacheFields, effortOf } from "./openai-shared.ts";
import type { Wire } from "./wire.ts";

const RULES = { requiresToolResultName: true, requiresAssistantAfterToolResult: true, supportsReasoningReplay: false };

export const mistral: Wire<CompletionChunk> = {
  encode(prompt) {
    const { model, options, systemPrompt, tools, thinking } = prompt;
    const messages = encodeTurns(prompt.messages, { ...model, compat: RULES }, encoder);
    if (systemPrompt) messages.unshift({ role: "system", content: systemPrompt });
    // A dated Magistral thinks when its prompt says so. The others have one effort, unless the model maps more.
    const effort = thinking ? (model.thinkingLevelMap?.[thinking.level] ?? "high") : effortOf(prompt);
    const reasoning = /magistral(?!.*latest)/.test(model.id)
      ? { prompt_mode: thinking && "reasoning" }
      : { reasoning_effort: effort };
    const body = {
      model: model.id,
      messages,
      tools: tools.length > 0 ? tools.map(chatTool) : undefined,
      stream: true,
      max_tokens: prompt.maxTokens,
      temperature: options.temperature,
      prompt_cache_key: cacheFields(prompt, true).prompt_cache_key,
      ...reasoning,
      ...model.samplingParams,
    };
    return {
      url: endpoint(model.baseUrl, "/chat/completions", "/v1"),
      headers: { authorization: bearer(options.apiKey) },
      body,
    };
  },
  decoder: completionsDecoder,
};

const encoder: TurnEncoder<object> = {
  input: chatTurns.input,
  reply(content, model) {
    const thinking = content.flatMap((block) =>
      block.type === "thinking" ? [{ type: "text", text: block.thinking }] : [],
    );
    const unsigned = content.map((block) => ({ ...block, thoughtSignature: undefined }));
    const messages = chatTurns.reply(unsigned, model);
    if (thinking.length === 0) return messages;
    const text = textOf(content);
    const chunks = [{ type: "thinking", thinking }, ...(text ? [{ type: "text", text }] : [])];
    return messages.map((message) => ({ ...message, content: chunks }));
  },
};
