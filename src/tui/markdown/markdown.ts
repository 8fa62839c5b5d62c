import { Text } from "../components/text.ts";
import { MarkdownStream } from "./stream.ts";
import type { DefaultTextStyle, MarkdownTheme } from "./theme.ts";

/** A whole Markdown text. For text that is still arriving, `MarkdownStream` does far less work. */
export class Markdown extends Text {
  readonly #theme: MarkdownTheme;
  readonly #style: DefaultTextStyle | undefined;

  constructor(text: string, paddingX: number, paddingY: number, theme: MarkdownTheme, style?: DefaultTextStyle) {
    super(text, paddingX, paddingY, style?.bgColor);
    this.#theme = theme;
    this.#style = style;
  }

  protected override layOut(text: string, width: number): string[] {
    const stream = new MarkdownStream(this.#theme, 0, this.#style);
    stream.append(text);
    stream.end();
    return stream.take(width);
  }
}
