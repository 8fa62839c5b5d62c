import { wholeModel } from "../../ai/given.ts";
import type { AssistantMessage } from "../../ai/messages.ts";
import { clampThinkingLevel, fullName, NO_COST, THINKING_LEVELS, type ThinkingLevel } from "../../ai/model.ts";
import { refusal } from "../../ai/refusal.ts";
import type { ModelRegistry } from "../../ai/registry.ts";
import type { Route, VirtualModel } from "../../ai/virtual.ts";
import { messageOf } from "../../base/errors.ts";
import { fieldsOf } from "../../base/schema.ts";
import type { ExtensionContext } from "../../extensions/context.ts";
import type { VirtualModelDefinition } from "../../extensions/models.ts";
import { convertToLlm } from "../../history/messages.ts";
import type { SessionManager } from "../../history/session-manager.ts";

/** Both names are pi's. */
const API = "pi-virtual";
const STATE_ENTRY = "pi.virtual-model-state";

export function virtualModelOf(definition: VirtualModelDefinition, ctx: ExtensionContext): VirtualModel {
  const { provider, id, name, contextWindow, maxTokens, input, thinkingLevels = ["off"] } = definition ?? {};
  if (typeof provider !== "string" || typeof id !== "string" || typeof definition.route !== "function")
    throw new TypeError("A virtual model needs a provider, an id and a route function.");
  const registry = ctx.modelRegistry;
  if ((registry.find(provider, id)?.api ?? API) !== API)
    throw new TypeError(`${provider}/${id} is a real model. Give the virtual one another id.`);
  const levels = THINKING_LEVELS.map((level) => [level, thinkingLevels.includes(level) ? level : null]);
  const model = wholeModel({
    ...{ provider, id, name, contextWindow, maxTokens, api: API, cost: NO_COST },
    input: input ?? ["text", "image"],
    reasoning: thinkingLevels.some((level) => level !== "off"),
    thinkingLevelMap: Object.fromEntries(levels),
  });

  const route: VirtualModel["route"] = async (request, message) => {
    const previous = routeOf(registry, request.messages.findLast(isAnswer));
    const failedRoute = routeOf(registry, message);
    const failed = message && failedRoute && { ...failedRoute, message };
    try {
      const chosen = await definition.route({ ...request, model, previous, failed }, ctx);
      if (!chosen?.model) throw new Error("it returned no model.");
      const real = wholeModel(chosen.model);
      if (real.api === API) throw new Error(`${fullName(real)} is a virtual model too.`);
      if (!registry.hasConfiguredAuth(real)) throw new Error(`there is no credential for ${real.provider}.`);
      return { ...chosen, model: real, thinkingLevel: clampThinkingLevel(real, chosen.thinkingLevel ?? "off") };
    } catch (error) {
      throw new Error(`${fullName(model)} could not choose a model: ${messageOf(error)}`);
    }
  };

  return {
    model,
    route,
    through: (stream) =>
      async function* (_model, context, options = {}) {
        const { reasoning: thinkingLevel = "off", signal } = options;
        const chosen = await route({ reason: "direct", thinkingLevel, messages: context.messages, signal }).catch(
          messageOf,
        );
        if (typeof chosen === "string") return yield* refusal(model, chosen);
        // A key that the caller has is not for whichever provider is chosen.
        yield* stream(chosen.model, context, { ...options, apiKey: undefined, reasoning: chosen.thinkingLevel });
      },
  };
}

/** Routes the next request of a run, with the state that the branch holds. `failed` is the reply that is being retried. */
export async function routeTurn(
  virtual: VirtualModel,
  history: SessionManager,
  { failed, ...request }: { thinkingLevel: ThinkingLevel; signal: AbortSignal; failed?: AssistantMessage },
): Promise<Route> {
  const owner = { provider: virtual.model.provider, modelId: virtual.model.id };
  const states = history
    .getBranch()
    .flatMap((entry) => (entry.type === "custom" && entry.customType === STATE_ENTRY ? [fieldsOf(entry.data)] : []));
  const last = states.findLast(({ provider, modelId }) => provider === owner.provider && modelId === owner.modelId);
  const state = structuredClone(last?.state);
  const { messages } = history.buildSessionContext();
  const speaker = messages.findLast(({ role }) => role === "user" || role === "assistant")?.role;
  const reason = failed ? "retry" : speaker === "user" ? "user" : "continuation";
  const route = await virtual.route({ ...request, reason, state, messages: convertToLlm(messages) }, failed);
  if (route.state !== undefined && route.state !== state)
    history.appendCustomEntry(STATE_ENTRY, JSON.parse(JSON.stringify({ ...owner, state: route.state })));
  return route;
}

function isAnswer(message: { role: string; stopReason?: string }): message is AssistantMessage {
  return message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";
}

function routeOf(registry: ModelRegistry, reply: AssistantMessage | undefined): Route | undefined {
  const model = reply && reply.api !== API && registry.findOrAssume(reply.provider, reply.model);
  return model ? { model, thinkingLevel: THINKING_LEVELS.find((level) => level === reply.thinkingLevel) } : undefined;
}
