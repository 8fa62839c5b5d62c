// One request to a model and its streamed response, on any wire.

import { isRecord } from "../base/schema.ts";
import { rejectOnAbort } from "../base/sleep.ts";
import type { HttpResponse } from "../net/transport.ts";
import { Watchdog } from "../net/watchdog.ts";
import type { Assembler } from "./assembler.ts";
import type { AssistantMessageEvent } from "./contract.ts";
import { FailureError, failed } from "./failure.ts";
import { expectSuccess, hostOf, mergeHeaders, networkFailure, request } from "./request.ts";
import { keyHeaders, serialize } from "./wires/encoding.ts";
import { sseFramer } from "./wires/sse.ts";
import type { Ending, FinalRequest, Prompt, Wire, WireRequest } from "./wires/wire.ts";

const DEFAULT_IDLE_TIMEOUT_MS = 300_000;
/** Several times what the longest reply takes, at one event for each token. */
const MAX_RESPONSE_MB = 256;

/** Yields the events of each packet together, and finishes `reply`. A failure is thrown. */
export async function* exchange(wire: Wire, prompt: Prompt, reply: Assembler): AsyncGenerator<AssistantMessageEvent[]> {
  const { model, options } = prompt;
  const encoded = await wire.encode(prompt);
  const outgoing = await finalize(encoded, prompt);
  const host = hostOf(outgoing.url);
  const ending: Ending = {};
  const decode = wire.decoder(reply, ending) as (event: unknown) => void;
  const framer = (wire.framer ?? sseFramer)();

  async function read(events: unknown[]): Promise<void> {
    for (const event of events) {
      if (options.onProviderStreamEvent) await options.onProviderStreamEvent(event, model);
      if (isRecord(event) && event.error) ending.error = event.error;
      else decode(event);
      if (ending.error) {
        const { classifyRefusal } = await import("./classify.ts");
        throw new FailureError(classifyRefusal(host, { body: ending.error, sent: outgoing.headers }));
      }
      if (ending.closed) return;
    }
  }

  options.signal?.throwIfAborted();
  const connection = new AbortController();
  const disconnect = (): void => connection.abort();
  const watchdog = new Watchdog(options.idleTimeoutMs ?? DEFAULT_IDLE_TIMEOUT_MS, disconnect);
  options.signal?.addEventListener("abort", disconnect);
  let drained = false;
  try {
    watchdog.wait(true);
    const { signal } = connection;
    // The cloud SDKs take no signal, so waiting for them is given up instead.
    if (encoded.authorize && !outgoing.headers.authorization) {
      Object.assign(outgoing.headers, await Promise.race([rejectOnAbort(signal), encoded.authorize(outgoing)]));
    }
    const { proxy, transport } = options;
    const response = await request(outgoing.url, { ...outgoing, proxy, transport, signal });
    watchdog.pause();
    await options.onResponse?.({ status: response.status, headers: response.headers }, model);
    watchdog.wait(true);
    await expectSuccess(outgoing.url, response, outgoing.headers);
    for await (const packet of packetsOf(response, outgoing.url, ending)) {
      watchdog.pause();
      await read(framer.push(packet));
      if (ending.closed) break;
      const events = reply.take();
      if (events.length > 0) yield events;
      watchdog.wait(events.length > 0);
    }
    options.signal?.throwIfAborted();
    if (!ending.closed) await read(framer.end());
    if (model.compat?.supportsFinishReason === false) ending.reason ??= "stop";
    drained = true;
  } catch (error) {
    if (!watchdog.stalled) throw error;
    throw failed("transient", `${host} sent ${watchdog.stalled}. Try again, or raise httpIdleTimeoutMs.`);
  } finally {
    watchdog.stop();
    options.signal?.removeEventListener("abort", disconnect);
    if (!drained) disconnect();
  }
  // Several servers report a reply that holds a call as finished, even when the limit cut it.
  if (ending.reason === "stop" && reply.message.usage.output === prompt.maxTokens) ending.reason = "length";
  conclude(reply, ending, host);
}

async function* packetsOf(response: HttpResponse, url: string, ending: Ending): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  try {
    for await (const packet of response.body) {
      bytes += packet.length;
      if (bytes > MAX_RESPONSE_MB * 2 ** 20)
        throw failed("invalid", `${hostOf(url)} sent more than ${MAX_RESPONSE_MB} MB.`);
      yield packet;
    }
  } catch (error) {
    // Once the server has said why the reply ended, a broken connection costs at most the token counts.
    if (!ending.reason) throw await networkFailure(url, error);
  }
}

async function finalize(encoded: WireRequest, { model, options }: Prompt): Promise<FinalRequest> {
  if (!/^https?:\/\//i.test(encoded.url) || !URL.canParse(encoded.url)) {
    throw failed("invalid", `The baseUrl of the provider ${model.provider} is not an http:// or https:// address.`);
  }
  const usual = { "content-type": "application/json", ...keyHeaders(model.api, options.apiKey) };
  const headers = mergeHeaders(usual, encoded.headers, model.headers, options.headers);
  if (encoded.betas?.length) headers["anthropic-beta"] = [headers["anthropic-beta"] ?? [], encoded.betas].flat().join();
  await options.onHeaders?.(headers, model);
  let payload = encoded.body;
  if (options.onPayload) {
    // The hook gets a copy, because the encoded turns are shared with later requests.
    const copy: object = JSON.parse(JSON.stringify(payload));
    const replacement = await options.onPayload(copy, model);
    payload = isRecord(replacement) ? replacement : copy;
  }
  return { url: encoded.url, method: "POST", headers: mergeHeaders(headers), body: serialize(payload) };
}

function conclude(reply: Assembler, { reason, raw }: Ending, host: string): void {
  if (raw) reply.message.rawStopReason = raw;
  const word = JSON.stringify(raw);
  switch (reason) {
    case undefined:
      throw failed("transient", `${host} ended the stream before the reply was complete. Try again shortly.`);
    case "failed":
      throw failed("transient", `${host} could not finish the reply (${word}). Try again shortly.`);
    case "filtered":
      throw failed("invalid", `${host} withheld the reply (${word}). Rephrase, or choose another model.`);
    default:
      reply.finish(reason);
  }
}
