import { getKeybindings } from "../input/keybindings.ts";

/** The selected place in a list, and the window of rows that follows it. */
export class Selection<Item> {
  #items: readonly Item[];
  #index = 0;
  #pageSize = 1;

  constructor(items: readonly Item[]) {
    this.#items = items;
  }

  get items(): readonly Item[] {
    return this.#items;
  }

  get item(): Item | undefined {
    return this.#items[this.#index];
  }

  reset(items: readonly Item[]): void {
    this.#items = items;
    this.#index = 0;
  }

  select(index: number): void {
    this.#index = Math.max(0, Math.min(index, this.#items.length - 1));
  }

  /** Moves by one item, round the ends. */
  step(by: 1 | -1): void {
    const count = Math.max(1, this.#items.length);
    this.select((this.#index + by + count) % count);
  }

  /** Obeys the keys that move through a list, and tells whether `data` was one. */
  handleKey(data: string): boolean {
    const moves = {
      "tui.select.up": () => this.step(-1),
      "tui.select.down": () => this.step(1),
      "tui.select.pageUp": () => this.select(this.#index - this.#pageSize),
      "tui.select.pageDown": () => this.select(this.#index + this.#pageSize),
    };
    const action = getKeybindings().find(data, moves);
    if (action) moves[action]();
    return action !== undefined;
  }

  /** Up to `maxItems` rows round the selection, then its position if some are hidden: at most `maxHeight` lines. */
  render(
    maxItems: number,
    maxHeight: number,
    row: (item: Item, isSelected: boolean) => string,
    position: (text: string) => string,
  ): string[] {
    const count = this.#items.length;
    const showsPosition = count > Math.min(maxItems, maxHeight) && maxHeight > 1;
    this.#pageSize = Math.max(1, Math.min(maxItems, maxHeight - Number(showsPosition)));
    const first = Math.max(0, Math.min(this.#index - Math.floor(this.#pageSize / 2), count - this.#pageSize));
    const lines = this.#items
      .slice(first, first + this.#pageSize)
      .map((item, n) => row(item, first + n === this.#index));
    return showsPosition ? [...lines, position(`${this.#index + 1} of ${count}`)] : lines;
  }
}

export function oneLine(text: string): string {
  return text.replace(/[\r\n\t]+/g, " ");
}
