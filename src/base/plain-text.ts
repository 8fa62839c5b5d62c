/** A control sequence, a string sequence that ends on its own line, or a two-character escape. */
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~])/g;
/** C0 and C1 controls but tab and line feed, and the overrides that reorder text on screen. */
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text from a model, a tool or a file name, with nothing left that a terminal would act on. */
export function plainText(text: string): string {
  return text.search(CONTROL) < 0 ? text : text.replace(ESCAPE_SEQUENCE, "").replace(CONTROL, "");
}
