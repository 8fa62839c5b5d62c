import { plainText } from "../../base/plain-text.ts";
import type { Component } from "../component.ts";
import { allocateImageId, sealGraphics } from "../screen/graphics.ts";
import { getCapabilities } from "../terminal/capabilities.ts";
import { truncateToWidth } from "../wrap.ts";
import type { Paint } from "./box.ts";
import { getImageDimensions, type ImageDimensions } from "./image-size.ts";

export interface ImageTheme {
  fallbackColor: Paint;
}

export interface ImageOptions {
  maxWidthCells?: number;
  maxHeightCells?: number;
  filename?: string;
  /** Giving the same id to each frame of an animation makes it replace the one before. */
  imageId?: number;
}

/** A typical cell. Only its shape matters much, since the terminal scales the image to the cells it is given. */
const CELL = { widthPx: 9, heightPx: 18 };

/** The most data that one Kitty graphics command may carry. */
const KITTY_CHUNK = 4096;

/** `q=2` asks for no answer, which would arrive as keys. Older versions need it in every chunk. */
function encodeKitty(base64: string, id: number, columns: number, rows: number): string {
  let output = "";
  for (let at = 0; at < base64.length; at += KITTY_CHUNK) {
    const header = at === 0 ? `a=T,i=${id},f=100,C=1,c=${columns},r=${rows},` : "";
    output += `\x1b_G${header}q=2,m=${at + KITTY_CHUNK < base64.length ? 1 : 0};${base64.slice(at, at + KITTY_CHUNK)}\x1b\\`;
  }
  return output;
}

function encodeITerm2(base64: string, columns: number, rows: number): string {
  const size = Buffer.byteLength(base64, "base64");
  return `\x1b]1337;File=inline=1;size=${size};width=${columns};height=${rows}:${base64}\x07`;
}

/** A picture where the terminal can show one (Kitty's protocol takes only PNG), and a line about it elsewhere. */
export class Image implements Component {
  readonly #base64: string;
  readonly #mimeType: string;
  readonly #theme: ImageTheme;
  readonly #options: ImageOptions;
  readonly #size: ImageDimensions | null;
  readonly #id: number;
  #cache: { width: number; lines: string[] } | undefined;

  constructor(base64: string, mimeType: string, theme: ImageTheme, options: ImageOptions = {}, size?: ImageDimensions) {
    this.#base64 = base64.replace(/[^A-Za-z0-9+/=]/g, "");
    this.#mimeType = mimeType;
    this.#theme = theme;
    this.#options = options;
    this.#size = size ?? getImageDimensions(base64, mimeType);
    this.#id = options.imageId ?? allocateImageId();
  }

  getImageId(): number {
    return this.#id;
  }

  invalidate(): void {
    this.#cache = undefined;
  }

  render(width: number): readonly string[] {
    if (this.#cache?.width !== width) this.#cache = { width, lines: this.#picture(width) ?? this.#caption(width) };
    return this.#cache.lines;
  }

  #picture(width: number): string[] | undefined {
    const protocol = getCapabilities().images;
    if (!protocol || !this.#size || (protocol === "kitty" && this.#mimeType !== "image/png")) return undefined;
    const { maxWidthCells = 60, maxHeightCells = 20 } = this.#options;
    const naturalColumns = this.#size.widthPx / CELL.widthPx;
    const naturalRows = this.#size.heightPx / CELL.heightPx;
    const scale = Math.min(1, Math.min(width, maxWidthCells) / naturalColumns, maxHeightCells / naturalRows);
    const columns = Math.max(1, Math.round(naturalColumns * scale));
    const rows = Math.max(1, Math.round(naturalRows * scale));
    const picture =
      protocol === "kitty"
        ? encodeKitty(this.#base64, this.#id, columns, rows)
        : encodeITerm2(this.#base64, columns, rows);
    // Empty lines make room first. The last one reaches up to draw, and puts the cursor back.
    const up = rows > 1 ? `\x1b[${rows - 1}A` : "";
    return [...Array.from({ length: rows - 1 }, () => ""), sealGraphics(`\x1b7${up}${picture}\x1b8`)];
  }

  #caption(width: number): string[] {
    const facts = [
      this.#options.filename,
      this.#mimeType,
      this.#size && `${this.#size.widthPx}×${this.#size.heightPx}`,
    ];
    const caption = plainText(`[image: ${facts.filter(Boolean).join(", ")}]`);
    return [this.#theme.fallbackColor(truncateToWidth(caption, width, "…"))];
  }
}
