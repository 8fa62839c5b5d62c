import type { FoldedText } from "./pastes.ts";

const MAX_ENTRIES = 1000;

/** Earlier prompts, and the place among them that Up and Down have reached. */
export class PromptHistory {
  /** Newest first. */
  #entries: FoldedText[] = [];
  /** -1 stands for the draft that was there before browsing began. */
  #place = -1;
  /** The text at each place as the user left it, so that browsing loses neither the draft nor an edit. */
  readonly #left = new Map<number, FoldedText>();

  get entries(): readonly FoldedText[] {
    return this.#entries;
  }

  add(entry: FoldedText): void {
    if (!entry.text.trim()) return;
    this.#entries = [entry, ...this.#entries.filter(({ text }) => text !== entry.text)].slice(0, MAX_ENTRIES);
    this.stopBrowsing();
  }

  /** Leaves `current` for the older (-1) or newer (1) text next to it, if there is one. */
  browse(direction: 1 | -1, current: FoldedText): FoldedText | undefined {
    const place = this.#place - direction;
    const found = this.#left.get(place) ?? this.#entries[place];
    if (!found) return undefined;
    this.#left.set(this.#place, current);
    this.#place = place;
    return found;
  }

  stopBrowsing(): void {
    this.#place = -1;
    this.#left.clear();
  }
}
