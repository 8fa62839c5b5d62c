import type { Notice, View } from "../protocol/ui.ts";
import type { ComponentFactory, ExtensionWidgetOptions, TerminalHost } from "../tui/host.ts";

export interface DialogOptions {
  signal?: AbortSignal;
  /** Milliseconds until the dialog counts as cancelled. */
  timeout?: number;
}

/**
 * What is declared here reaches every front end; with nobody there, a dialog is cancelled at once. What is inherited
 * needs a local terminal (`ctx.mode === "tui"`), and does nothing elsewhere.
 */
export interface ExtensionUIContext
  extends Omit<TerminalHost, "contribute" | "reset" | "requestShutdown" | "setWidget"> {
  /** `message` is longer text under the title. */
  select(title: string, options: string[], more?: DialogOptions & { message?: string }): Promise<string | undefined>;
  confirm(title: string, message: string, options?: DialogOptions): Promise<boolean>;
  input(title: string, placeholder?: string, options?: DialogOptions): Promise<string | undefined>;
  editor(title: string, prefill?: string, options?: DialogOptions): Promise<string | undefined>;
  notify(message: string, type?: Notice["notifyType"]): void;
  setStatus(key: string, text: string | undefined): void;
  setTitle(title: string): void;
  setEditorText(text: string): void;
  /** Lines and views reach remote clients too; a component does not. `undefined` removes the widget. */
  setWidget(
    key: string,
    content: string[] | View | ComponentFactory | undefined,
    options?: ExtensionWidgetOptions,
  ): void;
}
