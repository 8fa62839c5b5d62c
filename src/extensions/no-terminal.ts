import type { TerminalHost } from "../tui/host.ts";
import { theme } from "../tui/theme/current.ts";

const nothing = (): undefined => undefined;

/** Stands in where there is no local terminal, so that an extension written for one still runs. */
export const NO_TERMINAL: TerminalHost = {
  contribute: nothing,
  reset: nothing,
  requestShutdown: nothing,
  custom: async <Result>() => undefined as Result,
  setWidget: nothing,
  setHeader: nothing,
  setFooter: nothing,
  setEditorComponent: nothing,
  getEditorComponent: nothing,
  getEditorText: () => "",
  setEditorText: nothing,
  pasteToEditor: nothing,
  onTerminalInput: () => nothing,
  addAutocompleteProvider: nothing,
  setWorkingMessage: nothing,
  setWorkingVisible: nothing,
  setWorkingIndicator: nothing,
  setHiddenThinkingLabel: nothing,
  theme,
  getAllThemes: () => [],
  getTheme: nothing,
  setTheme: () => ({ success: false, error: "Themes need a terminal." }),
  getToolsExpanded: () => false,
  setToolsExpanded: nothing,
};
