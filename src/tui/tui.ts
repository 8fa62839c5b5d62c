import { type Component, Container, CURSOR_MARKER, isFocusable, type MouseTarget } from "./component.ts";
import { isKeyRelease } from "./input/keys.ts";
import { drawOverlay, type Overlay, type OverlayHandle, type OverlayOptions } from "./screen/overlay.ts";
import { fitToHeight, Screen } from "./screen/screen.ts";
import type { Terminal } from "./terminal.ts";

/** Sees input before the focused component does, and may consume or replace it. */
export type InputListener = (data: string) => { consume?: boolean; data?: string } | undefined;

/** Takes the place of the terminal's scrollback, on the alternate screen. */
export interface ScreenMode {
  /** Whether printed lines also reach the terminal's scrollback, whenever the terminal is given back. */
  readonly keepsLines: boolean;
  print(lines: readonly string[]): void;
  scrollToEnd(): void;
  /** The whole screen, given the lines of the live region. */
  frame(live: readonly string[]): string[];
  /** Each tells whether it has used the input. */
  handleKey(data: string): boolean;
  handleMouse(data: string): boolean;
}

/** About 30 frames a second: smooth to the eye. */
const FRAME_INTERVAL_MS = 33;
/** What a key asks for, such as a list, often comes just after the key's own frame, and should not wait for the next. */
const AFTER_A_KEY = { lastsMs: 50, intervalMs: 2 };

/** What changes all the time gets this share of the time to be drawn in, but at least four frames a second. */
const PACE = { share: 1 / 50, maxIntervalMs: 250 };

/** A little longer than tmux holds back the next size after it has reported one. */
const RESIZE_LAG_MS = 300;

/** The screen: finished lines in the terminal's own scrollback, and below them a live region made of the children. */
export class TUI extends Container {
  readonly terminal: Terminal;
  /** Runs at the start of each frame. Lines that it prints are part of that frame. */
  beforeRender?: (width: number) => void;
  /** Set it before the first line is printed. */
  mode: ScreenMode | undefined;

  readonly #screen: Screen;
  readonly #listeners = new Set<InputListener>();
  /** Both are in order from back to front. */
  #overlays: Overlay[] = [];
  #fullScreens: Component[] = [];
  /** What has the keys when no overlay or full screen does. */
  #mainFocus: Component | null = null;
  #focused: Component | null = null;
  #active = false;
  #due: "no" | "soon" | "now" = "no";
  #timer: NodeJS.Timeout | undefined;
  #interval = FRAME_INTERVAL_MS;
  #lastKeyAt = 0;
  #lastFrameAt = Number.NEGATIVE_INFINITY;
  #lastFrameMs = 0;
  /** Runs while the window may have another size than the one reported. */
  #resizing: NodeJS.Timeout | undefined;

  constructor(terminal: Terminal) {
    super();
    this.terminal = terminal;
    this.#screen = new Screen(terminal);
  }

  start(): void {
    this.terminal.start(
      (data) => this.#receive(data),
      () => this.#resized(),
      (held) => this.#setActive(held),
    );
    this.#setActive(true);
  }

  /** Writes the lines still to be printed, removes the live region and restores the terminal. `start` may follow. */
  stop(): void {
    this.#setActive(false);
    this.terminal.stop();
  }

  /** Puts lines above the live region with the next frame. They are written once and never touched again. */
  print(lines: readonly string[]): void {
    if (lines.length === 0) return;
    this.mode?.print(lines);
    if (this.mode?.keepsLines ?? true) this.#screen.print(lines);
    this.requestRender();
  }

  /** Asks for a frame. Requests close together share one. With `force`, all of the live region is written again. */
  requestRender(force = false): void {
    if (!this.#active) return;
    if (force) {
      this.#screen.erase();
      this.#renderNext();
    }
    const followsKey = Date.now() - this.#lastKeyAt < AFTER_A_KEY.lastsMs;
    this.#renderAfter(followsKey ? AFTER_A_KEY.intervalMs : FRAME_INTERVAL_MS);
  }

  /** Asks for a frame `intervalMs` after the last, or later while frames are costly, for what changes all the time. */
  requestRenderEvery(intervalMs: number): void {
    this.#renderAfter(Math.max(intervalMs, Math.min(this.#lastFrameMs / PACE.share, PACE.maxIntervalMs)));
  }

  #renderAfter(intervalMs: number): void {
    if (!this.#active || this.#resizing || this.#due === "now") return;
    if (this.#due === "soon" && this.#interval <= intervalMs) return;
    this.#due = "soon";
    this.#interval = intervalMs;
    clearTimeout(this.#timer);
    const wait = this.#lastFrameAt + intervalMs - Date.now();
    this.#timer = setTimeout(() => this.renderNow(), Math.max(0, Math.min(wait, intervalMs)));
  }

  renderNow(): void {
    if (!this.#active) return;
    clearTimeout(this.#timer);
    this.#due = "now";
    this.#lastFrameAt = Date.now();
    try {
      this.#draw();
    } finally {
      this.#due = "no";
      this.#lastFrameMs = Date.now() - this.#lastFrameAt;
    }
  }

  override invalidate(): void {
    super.invalidate();
    for (const { component } of this.#overlays) component.invalidate?.();
    for (const component of this.#fullScreens) component.invalidate?.();
  }

  /** The component that gets the keys. */
  get focusedComponent(): Component | null {
    return this.#focused;
  }

  /** Chooses what gets the keys. An overlay or full screen that has them keeps them until it closes. */
  setFocus(component: Component | null): void {
    const overlay = this.#overlays.find((each) => each.component === component);
    if (overlay) this.#raise(overlay);
    else this.#mainFocus = component;
    this.#refocus();
  }

  /** Listeners run in the order added. Returns a function that removes this one. */
  addInputListener(listener: InputListener): () => void {
    this.#listeners.add(listener);
    return () => this.removeInputListener(listener);
  }

  removeInputListener(listener: InputListener): void {
    this.#listeners.delete(listener);
  }

  /**
   * Gives a component the keys and the whole alternate screen, until the returned function is called.
   * Lines printed meanwhile wait, and the main screen comes back as it was.
   */
  showFullScreen(component: Component): () => void {
    this.#fullScreens.push(component);
    this.#refocus();
    return () => {
      this.#fullScreens = this.#fullScreens.filter((each) => each !== component);
      this.#refocus();
    };
  }

  showOverlay(component: Component, options: OverlayOptions = {}): OverlayHandle {
    const overlay: Overlay = { component, options, hidden: false, capturing: !options.nonCapturing };
    this.#overlays.push(overlay);
    this.#refocus();
    return {
      hide: () => {
        this.#overlays = this.#overlays.filter((each) => each !== overlay);
        this.#refocus();
      },
      setHidden: (hidden) => {
        overlay.hidden = hidden;
        this.#refocus();
      },
      isHidden: () => overlay.hidden,
      focus: () => {
        if (this.#overlays.includes(overlay)) this.setFocus(component);
      },
      unfocus: (next) => {
        for (const each of next ? this.#overlays : [overlay]) each.capturing = false;
        this.setFocus(next ? next.target : this.#mainFocus);
      },
      isFocused: () => this.#focused === component,
      getBounds: () => (this.#visibleOverlays().includes(overlay) ? overlay.bounds : undefined),
    };
  }

  /** Removes the overlay in front. */
  hideOverlay(): void {
    this.#overlays.pop();
    this.#refocus();
  }

  hasOverlay(): boolean {
    return this.#visibleOverlays().length > 0;
  }

  /** The overlay in front at a cell of the screen. */
  overlayAt(x: number, y: number): MouseTarget | undefined {
    for (const { component, bounds } of this.#visibleOverlays().toReversed()) {
      const { col = 0, row = 0, width = 0, height = 0 } = bounds ?? {};
      const isInside = x >= col && x < col + width && y >= row && y < row + height;
      if (isInside) return { component, originX: col, originY: row, width, height };
    }
    return undefined;
  }

  #setActive(active: boolean): void {
    if (active === this.#active) return;
    this.#active = active;
    clearTimeout(this.#timer);
    this.#due = "no";
    if (active) this.#renderNext();
    else this.#screen.leave();
  }

  /** A frame for the wrong width would leave rows behind, so only keys are drawn until the size has settled. */
  #resized(): void {
    if (!this.#resizing) this.renderNow();
    if (this.terminal.reflow !== "tmux") return;
    clearTimeout(this.#resizing);
    this.#resizing = setTimeout(() => {
      this.#resizing = undefined;
      this.renderNow();
    }, RESIZE_LAG_MS).unref();
  }

  #receive(input: string): void {
    this.#lastKeyAt = Date.now();
    this.#renderNext();
    if (this.mode?.handleMouse(input)) return;
    let data = input;
    for (const listener of this.#listeners) {
      const result = listener(data);
      data = result?.data ?? data;
      if (result?.consume || data === "") return;
    }
    const mayScroll = this.#focused === this.#mainFocus && !this.#focused?.capturesViewportInput && !isKeyRelease(data);
    if (mayScroll && this.mode?.handleKey(data)) return;
    if (this.#focused?.wantsKeyRelease || !isKeyRelease(data)) this.#focused?.handleInput?.(data);
  }

  /** Draws as soon as the running code has ended, so that keys which arrive together share a frame. */
  #renderNext(): void {
    if (this.#due === "now") return;
    this.#due = "now";
    queueMicrotask(() => {
      if (this.#due === "now") this.renderNow();
    });
  }

  #raise(overlay: Overlay): void {
    overlay.capturing = true;
    this.#overlays = [...this.#overlays.filter((each) => each !== overlay), overlay];
  }

  #visibleOverlays(): Overlay[] {
    const { columns, rows } = this.terminal;
    return this.#overlays.filter(({ hidden, options }) => !hidden && (options.visible?.(columns, rows) ?? true));
  }

  #refocus(): void {
    const overlay = this.#visibleOverlays().findLast(({ capturing }) => capturing);
    const next = overlay?.component ?? this.#fullScreens.at(-1) ?? this.#mainFocus;
    if (isFocusable(this.#focused)) this.#focused.focused = false;
    if (isFocusable(next)) next.focused = true;
    this.#focused = next;
    this.terminal.setKeyReleases?.(next?.wantsKeyRelease ?? false);
    this.requestRender();
  }

  #draw(): void {
    const { columns, rows } = this.terminal;
    this.beforeRender?.(columns);
    this.#refocus();
    const overlays = this.#visibleOverlays();
    const fullScreen = this.#fullScreens.at(-1);
    // A dialog floats over a copy of the transcript on the alternate screen, so the real one is never drawn over.
    const floats = overlays.some(({ options }) => !options.nonCapturing);
    let lines = fullScreen ? fullScreen.render(columns).slice(0, rows) : this.render(columns);
    if (this.mode && !fullScreen) lines = this.mode.frame(lines);
    else if (floats && !fullScreen) lines = [...this.#screen.recent.slice(-rows), ...lines];
    const alternate = floats || fullScreen !== undefined || this.mode !== undefined;
    // A full-screen component leaves the mouse to the terminal, which selects by itself and sends the wheel as arrows.
    this.terminal.setMouse?.(this.mode !== undefined && !fullScreen);

    const frame = [...fitToHeight(lines, rows)];
    for (const overlay of overlays) {
      if (overlay.component === this.#focused) {
        for (const [index, line] of frame.entries()) frame[index] = line.replace(CURSOR_MARKER, "");
      }
      drawOverlay(frame, overlay, columns, rows, alternate ? rows : frame.length);
    }
    if (alternate) this.#screen.drawAlternate(frame);
    else this.#screen.drawMain(frame);
  }
}
