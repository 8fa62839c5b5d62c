type Style = (text: string) => string;

export interface SelectListTheme {
  selectedPrefix: Style;
  selectedText: Style;
  description: Style;
  scrollInfo: Style;
  noMatch: Style;
}

export interface SettingsListTheme {
  label: (text: string, selected: boolean) => string;
  value: (text: string, selected: boolean) => string;
  description: Style;
  /** Drawn before the selected row. */
  cursor: string;
  hint: Style;
}
