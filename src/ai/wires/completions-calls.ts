// Compatible servers omit, repeat and change the indexes and ids of tool calls. The arguments are the firmest
// evidence of where one call ends and the next begins, so their nesting is followed as they arrive.
import type { Assembler, CallDraft } from "../assembler.ts";

export interface CallFragment {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: { google?: { thought_signature?: string } };
}

interface OpenCall {
  draft: CallDraft;
  /** As the server gave them. */
  id: string;
  index: number | undefined;
  nesting: Nesting;
}

export class CallTracker {
  readonly #reply: Assembler;
  readonly #calls: OpenCall[] = [];

  constructor(reply: Assembler) {
    this.#reply = reply;
  }

  /** Whether no call is still in the middle of its arguments. */
  get complete(): boolean {
    return this.#calls.every(({ nesting }) => nesting.closed);
  }

  add(fragment: CallFragment): void {
    const id = fragment.id ?? "";
    const index = fragment.index ?? undefined;
    const name = fragment.function?.name ?? "";
    const given = fragment.function?.arguments ?? "";
    const json = typeof given === "string" ? given : JSON.stringify(given);

    let call = this.#find(index, id, name, json);
    if (call?.nesting.closed && json.trimStart().startsWith("{")) {
      const { draft } = call;
      // The call or its arguments, sent once more; or an empty object that closes it.
      if ((id ? id === call.id : !name) && (json === draft.json || (!name && json === "{}"))) return;
      const same = (!id || id === call.id) && (!name || name === draft.call.name);
      if (same && draft.json === "{}")
        draft.json = ""; // A placeholder, now replaced.
      else call = this.#start(name || draft.call.name, id, index);
    } else if (call?.id && !id && !call.draft.json && name !== call.draft.call.name) {
      call.draft.call.name += name; // A name in pieces.
    } else if (call && this.#startsAnother(call, id, name, json)) call = undefined;
    if (!call && !id && !name && !json) return;

    call ??= this.#start(name, id, index);
    call.draft.call.name ||= name;
    call.nesting.follow(json);
    this.#reply.callArguments(call.draft, json);
    const signature = fragment.extra_content?.google?.thought_signature;
    if (signature) call.draft.call.thoughtSignature = signature;
  }

  #find(index: number | undefined, id: string, name: string, json: string): OpenCall | undefined {
    const continues = json !== "" && !json.startsWith("{");
    const calls = this.#calls;
    const fits = (call: OpenCall): boolean => index === undefined || call.index === index;
    const found = (id && calls.findLast((call) => call.id === id && fits(call))) || calls.findLast(fits);
    if (found || (name && !(id && continues))) return found;
    // A new index goes on with an unfinished call, unless it brings a new id as well.
    return calls.findLast((call) => !call.nesting.closed && (!id || call.id === id));
  }

  #startsAnother({ draft, id: knownId, nesting }: OpenCall, id: string, name: string, json: string): boolean {
    if (!name || !draft.call.name) return false;
    if (name !== draft.call.name) return true;
    if (!id || id === knownId) return false;
    // A new id on the same tool: a new call, unless this piece can be the rest of the old one's arguments.
    return nesting.closed || (draft.json !== "" && json.startsWith("{") && !nesting.canOpenObject);
  }

  #start(name: string, id: string, index: number | undefined): OpenCall {
    const call = { draft: this.#reply.startCall(name, id), id, index, nesting: new Nesting() };
    this.#calls.push(call);
    return call;
  }
}

/** Tells when a JSON value has closed, looking at each character once. */
class Nesting {
  closed = false;
  #depth = 0;
  #inString = false;
  #escaped = false;
  #lastToken = "";

  get canOpenObject(): boolean {
    return this.#inString || ":,[".includes(this.#lastToken);
  }

  follow(json: string): void {
    for (const char of json) {
      if (this.#escaped) this.#escaped = false;
      else if (this.#inString && char !== '"') this.#escaped = char === "\\";
      else if (char > " ") {
        if (char === '"') this.#inString = !this.#inString;
        else if (char === "{") this.#depth++;
        else if (char === "}") this.#depth--;
        this.closed = this.#depth === 0 && !this.#inString;
        this.#lastToken = char;
      }
    }
  }
}
