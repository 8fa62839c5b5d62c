// What a local terminal lends to extensions: everything that is live code, and so cannot cross the protocol.
import type { Component } from "./component.ts";
import type { LoaderIndicatorOptions } from "./components/loader.ts";
import type { AutocompleteProvider } from "./editor/autocomplete.ts";
import type { EditorComponent } from "./editor/custom-editor.ts";
import type { Keybinding } from "./input/actions.ts";
import type { KeybindingsManager } from "./input/keybindings.ts";
import type { OverlayHandle, OverlayOptions } from "./screen/overlay.ts";
import type { EditorTheme } from "./theme/component-themes.ts";
import type { Theme } from "./theme/theme.ts";
import type { InputListener, TUI } from "./tui.ts";

/** `dispose` runs when the component leaves the screen. */
export type DisposableComponent = Component & { dispose?(): void };
export type ComponentFactory = (tui: TUI, theme: Theme) => DisposableComponent;
export type FooterFactory = (tui: TUI, theme: Theme, footerData: ReadonlyFooterDataProvider) => DisposableComponent;
export type EditorFactory = (tui: TUI, theme: EditorTheme, keybindings: KeybindingsManager) => EditorComponent;
export type AutocompleteProviderFactory = (current: AutocompleteProvider) => AutocompleteProvider;
export type CustomFactory<Result> = (
  tui: TUI,
  theme: Theme,
  keybindings: KeybindingsManager,
  done: (result: Result) => void,
) => DisposableComponent | Promise<DisposableComponent>;

export interface CustomOptions {
  /** Floats over the screen instead of taking the editor's place. */
  overlay?: boolean;
  overlayOptions?: OverlayOptions | (() => OverlayOptions);
  onHandle?(handle: OverlayHandle): void;
}

export interface ExtensionWidgetOptions {
  placement?: "aboveEditor" | "belowEditor";
}

export interface ReadonlyFooterDataProvider {
  getGitBranch(): string | null;
  getExtensionStatuses(): ReadonlyMap<string, string>;
  getAvailableProviderCount(): number;
  /** Returns a function that removes the listener. */
  onBranchChange(listener: () => void): () => void;
}

export interface KeybindingHints {
  keyText(action: Keybinding): string;
  keyHint(action: Keybinding, description: string): string;
}

export interface ToolRenderResultOptions {
  expanded: boolean;
  isPartial: boolean;
}

export interface ToolRenderContext<State = Record<string, unknown>, Args = Record<string, unknown>>
  extends KeybindingHints,
    ToolRenderResultOptions {
  args: Args;
  toolCallId: string;
  /** Asks for this call to be drawn again. */
  invalidate(): void;
  /** What the same renderer returned last time for this call. */
  lastComponent: Component | undefined;
  /** Shared by both renderers, for as long as the call is live. */
  state: State;
  cwd: string;
  executionStarted: boolean;
  argsComplete: boolean;
  showImages: boolean;
  isError: boolean;
  durationMs: number | undefined;
  outputPad: number;
}

export interface MessageRenderOptions extends KeybindingHints {
  expanded: boolean;
  outputPad: number;
}

export interface EntryRenderOptions extends KeybindingHints {
  expanded: boolean;
}

export type MarkdownMessageType = "user" | "assistant" | "assistant-thinking" | "custom" | "summary" | "changelog";

export interface MarkdownTransformContext {
  messageType: MarkdownMessageType;
  isStreaming: boolean;
  availableWidth: number;
}

export type MarkdownTransformer = (markdown: string, context: MarkdownTransformContext) => string;

export interface ToolRenderers {
  /** "self" leaves out the status mark and the indentation. */
  renderShell?: "default" | "self";
  renderCall?(args: Record<string, unknown>, theme: Theme, context: ToolRenderContext): Component;
  renderResult?(
    result: { content: unknown[]; details?: unknown },
    options: ToolRenderResultOptions,
    theme: Theme,
    context: ToolRenderContext,
  ): Component;
}

export interface Shortcut {
  /** A key, such as `ctrl+alt+p`. */
  shortcut: string;
  description?: string;
  run(): void | Promise<void>;
}

/** The functions are asked whenever something is drawn. A renderer that throws gives way to the built-in one. */
export interface Contributions {
  toolRenderers?(toolName: string): ToolRenderers | undefined;
  /** Gets a whole custom message. Nothing means that it is drawn in the usual way. */
  renderMessage?(message: { customType: string }, options: MessageRenderOptions, theme: Theme): Component | undefined;
  /** Gets a whole custom entry. Nothing means that it is not drawn. */
  renderEntry?(entry: { customType: string }, options: EntryRenderOptions, theme: Theme): Component | undefined;
  /** The transformers for one kind of text, in the order in which they apply. */
  markdownTransformers?(messageType: MarkdownMessageType): readonly MarkdownTransformer[];
  shortcuts?(): readonly Shortcut[];
  /** Paths of theme files. */
  themeFiles?: readonly string[];
}

/** The live half of an extension's `ctx.ui`. Dialogs, notices, statuses, titles and plain widgets use the protocol. */
export interface TerminalHost {
  /** Replaces the fields that are given and keeps the others. */
  contribute(contributions: Contributions): void;
  /** Removes all that extensions put on screen, before they are loaded again. Contributions stay until replaced. */
  reset(): void;
  /** Quits once the session is idle. */
  requestShutdown(): void;

  /** Gives a component the keys until it calls `done`. If it is removed before that, the result is `undefined`. */
  custom<Result>(factory: CustomFactory<Result>, options?: CustomOptions): Promise<Result>;
  /** For each of these, `undefined` removes the component. */
  setWidget(key: string, factory: ComponentFactory | undefined, options?: ExtensionWidgetOptions): void;
  setHeader(factory: ComponentFactory | undefined): void;
  setFooter(factory: FooterFactory | undefined): void;
  setEditorComponent(factory: EditorFactory | undefined): void;
  getEditorComponent(): EditorFactory | undefined;

  getEditorText(): string;
  setEditorText(text: string): void;
  pasteToEditor(text: string): void;
  /** Returns a function that removes the listener. */
  onTerminalInput(listener: InputListener): () => void;
  addAutocompleteProvider(factory: AutocompleteProviderFactory): void;

  setWorkingMessage(message?: string): void;
  setWorkingVisible(visible: boolean): void;
  setWorkingIndicator(options?: LoaderIndicatorOptions): void;
  setHiddenThinkingLabel(label?: string): void;

  /** Always the theme in use. */
  readonly theme: Theme;
  getAllThemes(): { name: string; path: string | undefined }[];
  getTheme(name: string): Theme | undefined;
  setTheme(theme: string | Theme): { success: boolean; error?: string };

  /** Whether tool output is printed whole from now on. */
  getToolsExpanded(): boolean;
  setToolsExpanded(expanded: boolean): void;
}
