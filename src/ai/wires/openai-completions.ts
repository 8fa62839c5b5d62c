import type { ChatCompletionCreateParamsStreaming, ChatCompletionTool } from "openai/resources/chat/completions";
import type { Tool } from "../messages.ts";
import { type CompletionChunk, completionsDecoder } from "./completions-decoder.ts";
import { type ChatMessage, chatTurns } from "./completions-messages.ts";
import { thinkingFields } from "./completions-thinking.ts";
import { bearer, encodeTurns, endpoint } from "./encoding.ts";
import { affinityHeaders, cacheFields, isOpenAi } from "./openai-shared.ts";
import type { Prompt, Wire } from "./wire.ts";

/** OpenAI's Chat Completions. Other servers get the plainest request, unless `compat` says that they take more. */
export const openaiCompletions: Wire<CompletionChunk> = {
  encode(prompt) {
    const { model, options, tools } = prompt;
    const { compat = {} } = model;
    const official = isOpenAi(model.baseUrl);
    const modern = official || /^https:\/\/[^/]+\.azure\.com\//.test(model.baseUrl);
    const messages = chatMessages(prompt, Boolean(compat.supportsDeveloperRole ?? official));
    const needsTools = compat.requiresToolsWithToolHistory && messages.some(({ role }) => role === "tool");
    const body: ChatCompletionCreateParamsStreaming = {
      model: model.id,
      messages,
      tools: tools.length > 0 || needsTools ? tools.map(chatTool) : undefined,
      stream: true,
      stream_options: compat.supportsUsageInStreaming === false ? undefined : { include_usage: true },
      store: (compat.supportsStore ?? official) ? false : undefined,
      [String(compat.maxTokensField ?? (modern ? "max_completion_tokens" : "max_tokens"))]: prompt.maxTokens,
      temperature: options.temperature,
      ...cacheFields(prompt, official),
      ...thinkingFields(prompt),
    };
    const extensions = {
      provider: compat.openRouterRouting,
      providerOptions: compat.vercelGatewayRouting && { gateway: compat.vercelGatewayRouting },
      tool_stream: compat.zaiToolStream && tools.length > 0 ? true : undefined,
      priority: compat.vllmPriority,
    };
    return {
      url: endpoint(model.baseUrl, "/chat/completions"),
      headers: { authorization: bearer(options.apiKey), ...affinityHeaders(prompt) },
      body: { ...body, ...extensions, ...model.samplingParams },
    };
  },
  decoder: completionsDecoder,
};

export function chatTool(tool: Tool): ChatCompletionTool {
  return { type: "function", function: { ...tool, parameters: { ...tool.parameters } } };
}

function chatMessages(prompt: Prompt, hasDeveloperRole: boolean): ChatMessage[] {
  const { model, systemPrompt, cache } = prompt;
  const messages = encodeTurns(prompt.messages, model, chatTurns);
  if (systemPrompt)
    messages.unshift({ role: model.reasoning && hasDeveloperRole ? "developer" : "system", content: systemPrompt });

  const claudeOnOpenRouter = model.baseUrl.includes("//openrouter.ai/") && model.id.startsWith("anthropic/");
  if (cache === "none" || !(model.compat?.cacheControlFormat === "anthropic" || claudeOnOpenRouter)) return messages;
  const long = cache === "long" && model.compat?.supportsLongCacheRetention !== false;
  const marker = { type: "ephemeral", ttl: long ? "1h" : undefined };
  return messages.map((message, index) => {
    const marked = index === messages.length - 1 || (index === 0 && systemPrompt);
    if (!marked || !message.content) return message;
    const parts = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
    return { ...message, content: [...parts.slice(0, -1), { ...parts.at(-1), cache_control: marker }] } as ChatMessage;
  });
}
