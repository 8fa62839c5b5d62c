// OpenAI's Responses API, and its variants on Azure and behind a ChatGPT plan.
import type { ResponseCreateParamsStreaming, ResponseStreamEvent } from "openai/resources/responses/responses";
import type { ReasoningEffort } from "openai/resources/shared";
import { FailureError } from "../failure.ts";
import { bearer, encodeTurns, endpoint, variable } from "./encoding.ts";
import { affinityHeaders, cacheFields, effortOf } from "./openai-shared.ts";
import { responsesDecoder } from "./responses-decoder.ts";
import { responsesTurns } from "./responses-input.ts";
import type { Prompt, Wire } from "./wire.ts";

const MIN_OUTPUT_TOKENS = 16;

export const openaiResponses: Wire<ResponseStreamEvent> = {
  encode: (prompt) => ({
    url: endpoint(prompt.model.baseUrl, "/responses"),
    headers: { authorization: bearer(prompt.options.apiKey), ...affinityHeaders(prompt) },
    body: responsesBody(prompt),
  }),
  decoder: responsesDecoder,
};

export const azureResponses: Wire<ResponseStreamEvent> = {
  encode(prompt) {
    const version = variable(prompt, "AZURE_OPENAI_API_VERSION");
    const query = version ? `?api-version=${encodeURIComponent(version)}` : "";
    return {
      url: endpoint(azureBaseUrl(prompt), `/responses${query}`),
      headers: { "api-key": prompt.options.apiKey },
      body: { ...responsesBody(prompt), model: azureDeployment(prompt) },
    };
  },
  decoder: responsesDecoder,
};

export const codexResponses: Wire<ResponseStreamEvent> = {
  encode(prompt) {
    const { model, options, systemPrompt } = prompt;
    return {
      url: endpoint(model.baseUrl, "/responses", "/codex"),
      headers: {
        authorization: bearer(options.apiKey),
        "chatgpt-account-id": chatgptAccount(options.apiKey ?? ""),
        accept: "text/event-stream",
        originator: "belay",
        session_id: options.sessionId,
      },
      // This backend demands instructions, and refuses an output limit and a temperature.
      body: {
        ...responsesBody({ ...prompt, systemPrompt: "" }),
        instructions: systemPrompt || "Answer the user.",
        max_output_tokens: undefined,
        temperature: undefined,
      },
    };
  },
  decoder: responsesDecoder,
};

function responsesBody(prompt: Prompt): ResponseCreateParamsStreaming {
  const { model, options, systemPrompt, thinking } = prompt;
  const { compat = {} } = model;
  const input = encodeTurns(prompt.messages, model, responsesTurns);
  const role = model.reasoning && compat.supportsDeveloperRole !== false ? "developer" : "system";
  if (systemPrompt) input.unshift({ role, content: systemPrompt });
  const effort = compat.supportsReasoningEffort === false ? undefined : (effortOf(prompt) as ReasoningEffort);
  const tools = prompt.tools.map((tool) => ({
    type: "function" as const,
    ...tool,
    parameters: { ...tool.parameters },
    // Strict is the default here, and would make every optional parameter a required one.
    strict: false,
  }));
  return {
    model: model.id,
    input,
    tools: tools.length > 0 ? tools : undefined,
    stream: true,
    store: false,
    max_output_tokens:
      compat.supportsMaxOutputTokens === false ? undefined : Math.max(prompt.maxTokens, MIN_OUTPUT_TOKENS),
    temperature: thinking ? undefined : options.temperature,
    reasoning: effort ? { effort, summary: thinking && "auto" } : undefined,
    include: model.reasoning ? ["reasoning.encrypted_content"] : undefined,
    ...cacheFields(prompt, true),
    ...model.samplingParams,
  };
}

function azureBaseUrl(prompt: Prompt): string {
  const resource = variable(prompt, "AZURE_OPENAI_RESOURCE_NAME");
  // The variables belong to the built-in provider: another provider's key must not follow them.
  const fromVariables =
    variable(prompt, "AZURE_OPENAI_BASE_URL") ?? (resource && `https://${resource}.openai.azure.com`);
  const base = (prompt.model.provider.startsWith("azure") && fromVariables) || prompt.model.baseUrl;
  if (base) return base.replace(/^(https?:\/\/[^/?]+)(?:\/openai)?\/?$/, "$1/openai/v1");
  const message = "Azure needs an address. Set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME.";
  throw new FailureError({ kind: "invalid", message });
}

/** The map reads `model=deployment,model=deployment`. */
function azureDeployment(prompt: Prompt): string {
  const pairs = (variable(prompt, "AZURE_OPENAI_DEPLOYMENT_NAME_MAP") ?? "").split(",").map((pair) => pair.split("="));
  return pairs.find(([id]) => id?.trim() === prompt.model.id)?.[1]?.trim() || prompt.model.id;
}

/** The account is a claim in the access token. */
function chatgptAccount(token: string): string | undefined {
  try {
    const claims = JSON.parse(atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/")));
    return claims["https://api.openai.com/auth"].chatgpt_account_id;
  } catch {
    return undefined;
  }
}
