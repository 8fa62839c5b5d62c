import { messageOf } from "../../base/errors.ts";
import { isFocusable } from "../../tui/component.ts";
import type { LoaderIndicatorOptions } from "../../tui/components/loader.ts";
import type * as Host from "../../tui/host.ts";
import { getKeybindings } from "../../tui/input/keybindings.ts";
import { theme } from "../../tui/theme/current.ts";
import type { Theme } from "../../tui/theme/theme.ts";
import type { InputListener } from "../../tui/tui.ts";
import type { BranchWatcher } from "./branch-watcher.ts";
import type { Display } from "./display.ts";
import type { Footer } from "./footer.ts";
import { drawGuarded } from "./lines.ts";
import type { Composer } from "./prompt/composer.ts";
import type { SessionMirror } from "./session-mirror.ts";
import type { Themes } from "./themes.ts";
import { still } from "./transcript/pieces.ts";
import type { Transcript } from "./transcript/transcript.ts";
import type { Widgets } from "./widgets.ts";

/** What extensions may change or ask about. */
interface LentParts {
  display: Display;
  session: SessionMirror;
  composer: Composer;
  themes: Themes;
  transcript: Transcript;
  widgets: Widgets;
  footer: Footer;
  branch: BranchWatcher;
  quit(): void;
}

/** Lends the terminal to extensions, and keeps track of what they put there so that all of it can be taken back. */
export class ExtensionHost implements Host.TerminalHost {
  readonly theme: Theme = theme;
  header: Host.DisposableComponent | undefined;

  readonly #parts: LentParts;
  /** How to remove each thing, by its place or by itself. */
  readonly #removers = new Map<unknown, () => void>();
  #providerCount = 0;

  constructor(parts: LentParts) {
    this.#parts = parts;
  }

  contribute(contributions: Host.Contributions): void {
    const { transcript, themes } = this.#parts;
    transcript.contributions = { ...transcript.contributions, ...contributions };
    if (contributions.themeFiles) themes.load(contributions.themeFiles);
  }

  reset(): void {
    for (const place of [...this.#removers.keys()]) this.#remove(place);
    this.#parts.transcript.thinkingLabel = undefined;
    this.#parts.display.status.working = {};
    this.#parts.composer.reset();
  }

  requestShutdown(): void {
    const { display, session, quit } = this.#parts;
    display.attempt(() => session.send({ type: "wait" }).finally(quit));
  }

  custom<Result>(factory: Host.CustomFactory<Result>, options: Host.CustomOptions = {}): Promise<Result> {
    const { display } = this.#parts;
    const { tui } = display;
    return new Promise((resolve, reject) => {
      let close: (() => void) | undefined;
      const done = (result?: Result): void => {
        if (!this.#removers.delete(done)) return;
        resolve(result as Result);
        close?.();
      };
      this.#removers.set(done, done);
      const show = async (): Promise<void> => {
        const component = this.#guard(await factory(tui, theme, getKeybindings(), done), () => done());
        if (!this.#removers.has(done)) return component.dispose();
        const { overlay, overlayOptions: given, onHandle } = options;
        const handle = overlay ? tui.showOverlay(component, typeof given === "function" ? given() : given) : undefined;
        const hide = handle?.hide ?? display.open(component);
        close = () => {
          hide();
          component.dispose();
        };
        if (handle) onHandle?.(handle);
      };
      show().catch((error: unknown) => {
        reject(error);
        done();
      });
    });
  }

  setWidget(key: string, factory: Host.ComponentFactory | undefined, options: Host.ExtensionWidgetOptions = {}): void {
    const widgets = this.#parts.widgets.live;
    this.#place(`widget ${key}`, factory, (component) => {
      if (component) widgets.set(key, { component, placement: options.placement ?? "aboveEditor" });
      else widgets.delete(key);
    });
  }

  /** The heading is in the scrollback once start-up is over, so a later one is printed where the transcript is. */
  setHeader(factory: Host.ComponentFactory | undefined): void {
    this.#place("header", factory, (component) => {
      this.header = component;
      if (component && this.#parts.display.isPrinting)
        this.#parts.display.show(still((width) => component.render(width)));
    });
  }

  setFooter(factory: Host.FooterFactory | undefined): void {
    const { display, session, footer, branch } = this.#parts;
    const data: Host.ReadonlyFooterDataProvider = {
      getGitBranch: () => branch.name,
      getExtensionStatuses: () => new Map(Object.entries(session.state.statuses)),
      getAvailableProviderCount: () => this.#providerCount,
      onBranchChange: (listener) => {
        this.#removers.set(
          listener,
          branch.onChange(() => display.attempt(listener)),
        );
        return () => this.#remove(listener);
      },
    };
    this.#place("footer", factory && ((tui) => factory(tui, theme, data)), (component) => {
      footer.replacement = component;
    });
    if (!factory) return;
    display.attempt(async () => {
      const { models } = await session.send({ type: "get_available_models" });
      this.#providerCount = new Set(models.map(({ provider }) => provider)).size;
    });
  }

  setEditorComponent(factory: Host.EditorFactory | undefined): void {
    this.#parts.composer.useEditor(factory);
  }

  getEditorComponent(): Host.EditorFactory | undefined {
    return this.#parts.composer.factory;
  }

  getEditorText(): string {
    return this.#parts.composer.draft.text;
  }

  setEditorText(text: string): void {
    this.#parts.composer.draft = { text, pastes: [] };
  }

  pasteToEditor(text: string): void {
    this.#parts.composer.paste(text);
  }

  onTerminalInput(listener: InputListener): () => void {
    const guarded: InputListener = (data) => this.#try(() => listener(data));
    this.#removers.set(guarded, this.#parts.display.tui.addInputListener(guarded));
    return () => this.#remove(guarded);
  }

  addAutocompleteProvider(factory: Host.AutocompleteProviderFactory): void {
    this.#parts.composer.wrapCompletion(factory);
  }

  setWorkingMessage(message?: string): void {
    this.#parts.display.status.working.message = message;
  }

  setWorkingVisible(visible: boolean): void {
    this.#parts.display.status.working.isHidden = !visible;
    this.#parts.display.tui.requestRender();
  }

  setWorkingIndicator(options?: LoaderIndicatorOptions): void {
    this.#parts.display.status.working.indicator = options;
  }

  setHiddenThinkingLabel(label?: string): void {
    this.#parts.transcript.thinkingLabel = label;
  }

  getAllThemes(): { name: string; path: string | undefined }[] {
    return this.#parts.themes.all().map(({ name = "", sourcePath }) => ({ name, path: sourcePath }));
  }

  getTheme(name: string): Theme | undefined {
    return this.#parts.themes.find(name);
  }

  setTheme(wanted: string | Theme): { success: boolean; error?: string } {
    const { themes } = this.#parts;
    const error = themes.problemWith(wanted);
    if (error) return { success: false, error };
    themes.chosen = wanted;
    themes.apply();
    return { success: true };
  }

  getToolsExpanded(): boolean {
    return this.#parts.transcript.expanded;
  }

  setToolsExpanded(expanded: boolean): void {
    this.#parts.transcript.expanded = expanded;
  }

  /** Replaces the component in a place that holds one. */
  #place(
    place: string,
    factory: Host.ComponentFactory | undefined,
    put: (component: Host.DisposableComponent | undefined) => void,
  ): void {
    this.#remove(place);
    if (!factory) return;
    const component = this.#guard(factory(this.#parts.display.tui, theme));
    put(component);
    this.#removers.set(place, () => {
      put(undefined);
      component.dispose();
    });
  }

  #remove(place: unknown): void {
    this.#removers.get(place)?.();
    this.#removers.delete(place);
    this.#parts.display.tui.requestRender();
  }

  #try<Result>(work: () => Result, onFailure?: () => void): Result | undefined {
    try {
      return work();
    } catch (error) {
      this.#parts.display.say(`An extension failed: ${messageOf(error)}`, "error");
      onFailure?.();
      return undefined;
    }
  }

  /** A component whose faults cannot end the session. One that fails on a key is closed, so nobody is trapped in it. */
  #guard(
    inner: Host.DisposableComponent,
    close?: () => void,
  ): Required<Host.DisposableComponent> & { focused: boolean } {
    return {
      get focused(): boolean {
        return isFocusable(inner) && inner.focused;
      },
      set focused(focused: boolean) {
        if (isFocusable(inner)) inner.focused = focused;
      },
      get wantsKeyRelease(): boolean {
        return inner.wantsKeyRelease ?? false;
      },
      capturesViewportInput: true,
      render: (width) => drawGuarded(inner, width),
      handleMouse: (event) => this.#try(() => inner.handleMouse?.(event), close),
      handleInput: (data) => this.#try(() => inner.handleInput?.(data), close),
      invalidate: () => this.#try(() => inner.invalidate?.()),
      dispose: () => this.#try(() => inner.dispose?.()),
    };
  }
}
