import { isRecord, type Schema } from "../../base/schema.ts";
import { type Message, textOf } from "../messages.ts";
import type { HistoryItem, ReplyItem } from "./library.ts";

/** The library keeps each call with its result, and a model's whole run of calls and text in one item. */
export function toHistory(systemPrompt: string, messages: readonly Message[]): HistoryItem[] {
  const results = new Map<string, string>();
  for (const message of messages) {
    if (message.role === "toolResult") results.set(message.toolCallId, textOf(message.content));
  }
  const history: HistoryItem[] = systemPrompt ? [{ type: "system", text: systemPrompt }] : [];
  for (const message of messages) {
    if (message.role === "user") history.push({ type: "user", text: textOf(message.content) });
    if (message.role !== "assistant") continue;
    const items = message.content.flatMap((block): ReplyItem[] => {
      if (block.type !== "toolCall") return block.type === "text" ? [block.text] : [];
      return [{ type: "functionCall", name: block.name, params: block.arguments, result: results.get(block.id) ?? "" }];
    });
    const last = history.at(-1);
    if (last?.type === "model") last.response.push(...items);
    else history.push({ type: "model", response: items });
  }
  return history;
}

/** The library's grammar makes the model write every property, so an optional one may be null instead. */
export function toGrammarSchema(schema: Schema): object {
  const { description, type, properties, items } = schema;
  if (schema.anyOf) return { description, oneOf: schema.anyOf.map(toGrammarSchema) };
  if (schema.enum) return { description, enum: schema.enum };
  if (schema.const !== undefined) return { description, const: schema.const };
  if (type === "array") return { description, type, items: items && toGrammarSchema(items) };
  if (!properties)
    return type === "object"
      ? { description, type, additionalProperties: true }
      : { description, type: type ?? "string" };
  const entries = Object.entries(properties).map(([name, property]) => {
    const converted = toGrammarSchema(property);
    const optional = { description: property.description, oneOf: [{ type: "null" }, converted] };
    return [name, schema.required?.includes(name) ? converted : optional];
  });
  return { description, type: "object", properties: Object.fromEntries(entries) };
}

/** Undoes `toGrammarSchema` for a call's arguments. */
export function withoutOptionalNulls(schema: Schema, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutOptionalNulls(schema.items ?? {}, item));
  if (!isRecord(value) || !schema.properties) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([name, child]) => child !== null || schema.required?.includes(name))
      .map(([name, child]) => [name, withoutOptionalNulls(schema.properties?.[name] ?? {}, child)]),
  );
}
