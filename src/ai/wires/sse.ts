import { createParser } from "eventsource-parser";
import { isRecord, parseJson } from "../json.ts";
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
      const value = parseJson(data);
      if (event === "error") events.push({ error: isRecord(value) ? (value.error ?? value) : data });
      else if (isRecord(value)) events.push(value);
      else if (data.trim() === "[DONE]") events.push(DONE);
      // Skipping a broken event would lose a piece of the reply unnoticed.
      else if (data.trimStart().startsWith("{")) events.push({ error: "an event in the stream was not valid JSON" });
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
      if (plain === undefined || last.length > 0) return last;
      if (/^\s*</.test(plain)) return [{ error: { status: 404, message: "it sent a web page, not a model's reply" } }];
      return [parseJson(plain)].flat().filter(isRecord);
    },
  };
}
