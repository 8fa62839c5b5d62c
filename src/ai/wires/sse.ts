import { createParser } from "eventsource-parser";
import { isRecord, parseJson } from "../../base/schema.ts";
import { DONE, type Framer } from "./wire.ts";

/** Reads server-sent events. A body that turns out to be plain JSON counts as one event, or as a list of them. */
export function sseFramer(): Framer {
  const decoder = new TextDecoder();
  let events: unknown[] = [];
  /** The body so far, kept until the first event shows that it is a stream. */
  let plain: string | undefined = "";

  const parser = createParser({
    onEvent({ event, data }): void {
      plain = undefined;
      events.push(...eventsIn(data, event === "error"));
    },
    onError({ field, value = "" }): void {
      // llama.cpp reports a failure in a field of its own.
      if (field === "error") events.push({ error: parseJson(value) ?? value });
    },
  });

  function feed(text: string): unknown[] {
    if (plain !== undefined) plain += text;
    parser.feed(text);
    const parsed = events;
    events = [];
    return parsed;
  }

  return {
    push: (chunk) => feed(decoder.decode(chunk, { stream: true })),
    end(): unknown[] {
      // The parser holds back a last event that lacks its blank line.
      const last = feed(`${decoder.decode()}\n\n`);
      return plain === undefined || last.length > 0 ? last : eventsInBody(plain.trim());
    },
  };
}

function eventsIn(data: string, isError: boolean): unknown[] {
  if (!isError && data.trim() === "[DONE]") return [DONE];
  const value = parseJson(data);
  if (isError) return [{ error: isRecord(value) ? (value.error ?? value) : data }];
  if (isRecord(value)) return [value];
  // Events that lack the blank line between them arrive as one.
  if (data.includes("\n")) return data.split("\n").flatMap((line) => eventsIn(line, false));
  // Skipping a broken event would lose a piece of the reply unnoticed.
  return data.trimStart().startsWith("{") ? [{ error: "an event in the stream was not valid JSON" }] : [];
}

/** A body that was no stream: a whole reply, or a refusal that came with status 200. */
function eventsInBody(body: string): unknown[] {
  if (body.startsWith("<")) return [{ error: { status: 404, message: "it sent a web page, not a model's reply" } }];
  const value = parseJson(body);
  if (value === undefined) return /^\w/.test(body) ? [{ error: body }] : [];
  const isRefusal = (event: Record<string, unknown>): boolean =>
    !event.choices && [event.msg, event.message, event.detail].some((text) => typeof text === "string");
  return [value]
    .flat()
    .filter(isRecord)
    .map((event) => (isRefusal(event) ? { error: event } : event));
}
