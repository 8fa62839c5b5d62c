import { type Component, Container, isFocusable } from "./component.ts";
import type { Terminal } from "./terminal.ts";

/** The screen: finished lines in the terminal's own scrollback, and below them a live region made of the children. */
export class TUI extends Container {
  readonly terminal: Terminal;
  #focused: Component | null = null;

  constructor(terminal: Terminal) {
    super();
    this.terminal = terminal;
  }

  setFocus(component: Component | null): void {
    if (isFocusable(this.#focused)) this.#focused.focused = false;
    this.#focused = component;
    if (isFocusable(component)) component.focused = true;
  }

  start(): void {
    this.terminal.start(
      (data) => this.#focused?.handleInput?.(data),
      () => this.requestRender(),
    );
  }

  stop(): void {
    this.terminal.stop();
  }

  requestRender(): void {
    this.terminal.write(`\x1b[H\x1b[J${this.render(this.terminal.columns).join("\r\n")}`);
  }
}
