import type { SessionConfigOption } from "@agentclientprotocol/sdk";
import { fullName } from "../../ai/model.ts";
import { UserError } from "../../base/errors.ts";
import { parseCommand } from "../../protocol/commands.ts";
import type { SessionHandle } from "../../protocol/handle.ts";

/** The editor's pickers: the model and, if it can think, the level. */
export async function configOptionsOf(handle: SessionHandle): Promise<SessionConfigOption[]> {
  const [{ model, thinkingLevel }, { models }, { levels }] = await Promise.all([
    handle.send({ type: "get_state" }),
    handle.send({ type: "get_available_models" }),
    handle.send({ type: "get_available_thinking_levels" }),
  ]);
  if (!model) return [];
  const choices = new Map([...models, model].map((one) => [fullName(one), one.name]));
  const modelOption: SessionConfigOption = {
    type: "select",
    id: "model",
    name: "Model",
    category: "model",
    currentValue: fullName(model),
    options: [...choices].map(([value, name]) => ({ value, name, description: value })),
  };
  const thinkingOption: SessionConfigOption = {
    type: "select",
    id: "thinking",
    name: "Thinking",
    category: "thought_level",
    currentValue: thinkingLevel,
    options: levels.map((level) => ({ value: level, name: level })),
  };
  return levels.length > 1 ? [modelOption, thinkingOption] : [modelOption];
}

export async function setConfigOption(handle: SessionHandle, id: string, value: string): Promise<void> {
  const [provider = "", ...rest] = value.split("/");
  if (id === "model") await handle.send({ type: "set_model", provider, modelId: rest.join("/") });
  else if (id === "thinking") await handle.send(parseCommand({ type: "set_thinking_level", level: value }));
  else throw new UserError(`There is no option "${id}". Choose from model and thinking.`);
}
