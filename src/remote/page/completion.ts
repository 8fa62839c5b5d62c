import fuzzysort from "fuzzysort";
import { FileIndex } from "../../base/file-index.ts";
import { plainText } from "../../base/plain-text.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { PAGE_COMMANDS } from "./commands.ts";
import { element, fill } from "./dom.ts";

interface Candidate {
  name: string;
  description?: string;
}

const MAX_SHOWN = 30;
/** A command at the start of the text, or a file anywhere, up to the cursor. */
const UNFINISHED = /(?:^\/[^\s/]*|(?<=^|[\s(])@\S*)$/;

/** The list of commands or files over the box, while a `/` or an `@` is being typed. */
export class Completion {
  readonly root = element("div", { className: "completion", role: "listbox", ariaLabel: "Suggestions" });
  /** Both are listed once for each word, since a new session's folder can change. */
  private files: FileIndex | undefined;
  private commands: Promise<{ commands: Candidate[] }> | undefined;
  private search: AbortController | undefined;
  private readonly field: HTMLTextAreaElement;
  private readonly session: () => Promise<SessionHandle>;

  constructor(field: HTMLTextAreaElement, session: () => Promise<SessionHandle>) {
    this.field = field;
    this.session = session;
    // The box keeps the focus, and a phone its keyboard.
    this.root.onmousedown = (event) => event.preventDefault();
    field.addEventListener("input", () => this.update());
    for (const type of ["blur", "click"]) field.addEventListener(type, () => this.close());
  }

  close(): void {
    this.search?.abort();
    this.files = undefined;
    this.commands = undefined;
    fill(this.root);
  }

  /** Returns whether the key was for the list. */
  takeKey(key: string): boolean {
    const current = this.root.querySelector<HTMLElement>("[aria-selected=true]");
    if (!current) return false;
    const isTypedOut = current.firstChild?.textContent === this.word();
    if (key === "Tab" || (key === "Enter" && !isTypedOut)) current.click();
    else if (key === "Escape") this.close();
    else if (key === "ArrowDown" || key === "ArrowUp") {
      const next = (key === "ArrowDown" ? current.nextElementSibling : current.previousElementSibling) ?? current;
      current.ariaSelected = "false";
      next.ariaSelected = "true";
      next.scrollIntoView({ block: "nearest" });
    } else return false;
    return true;
  }

  private word(): string {
    return UNFINISHED.exec(this.field.value.slice(0, this.field.selectionStart))?.[0] ?? "";
  }

  private async update(): Promise<void> {
    const word = this.word();
    const sign = word.charAt(0);
    if (!sign) return this.close();
    this.search?.abort();
    this.search = new AbortController();
    const { signal } = this.search;
    const finding = sign === "@" ? this.findFiles(word.slice(1), signal) : this.findCommands(word.slice(1));
    const best = await finding.catch((): Candidate[] => []);
    if (signal.aborted) return;
    const options = best.map(({ name, description = "" }, index) => {
      const text = sign + (/\s/.test(name) ? `"${name}"` : name);
      const properties = { role: "option", ariaSelected: String(index === 0), onclick: () => this.accept(text) };
      return element(
        "div",
        properties,
        element("code", {}, plainText(text)),
        element("small", {}, plainText(description)),
      );
    });
    fill(this.root, ...options);
  }

  private async findFiles(query: string, signal: AbortSignal): Promise<Candidate[]> {
    this.files ??= new FileIndex(async () => (await (await this.session()).send({ type: "list_files" })).files);
    const paths = await (query ? this.files.search(query, MAX_SHOWN, signal) : this.files.load());
    return paths
      .filter((path) => !path.endsWith("/"))
      .slice(0, MAX_SHOWN)
      .map((name) => ({ name }));
  }

  private async findCommands(query: string): Promise<Candidate[]> {
    this.commands ??= this.session().then((session) => session.send({ type: "get_commands" }));
    const { commands } = await this.commands;
    const own = Array.from(PAGE_COMMANDS, ([name, [description]]) => ({ name, description }));
    const all = [...own, ...commands.filter(({ name }) => !PAGE_COMMANDS.has(name))];
    return query ? fuzzysort.go(query, all, { key: "name", threshold: 0 }).map(({ obj }) => obj) : all;
  }

  private accept(text: string): void {
    const end = this.field.selectionStart;
    this.field.setRangeText(`${text} `, end - this.word().length, end, "end");
    this.field.dispatchEvent(new Event("input"));
  }
}
