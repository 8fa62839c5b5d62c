import type { SelectListTheme } from "../lists/themes.ts";

/** The prompt takes the list's `selectedPrefix` style; paste markers and hints take its `description` style. */
export interface EditorTheme {
  borderColor: (text: string) => string;
  selectList: SelectListTheme;
}
