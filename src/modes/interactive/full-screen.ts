import type { Settings } from "../../config/settings-schema.ts";
import { FullScreenMode } from "../../tui/screen/full-screen-mode.ts";
import { copyToClipboard } from "../../tui/terminal/desktop.ts";
import type { Display } from "./display.ts";
import { accent, dotted, hint } from "./format.ts";
import { clip } from "./lines.ts";

/** What most terminals scroll for one notch. */
const USUAL_WHEEL_LINES = 3;

/** Full-screen mode as the user's settings describe it. */
export function createFullScreenMode(display: Display, settings: Settings): FullScreenMode {
  const { fullscreenWheelScrollLines: lines } = settings;
  return new FullScreenMode(display.tui, {
    scrollbar: settings.fullscreenScrollbar,
    wheelLines: typeof lines === "number" ? lines : USUAL_WHEEL_LINES,
    copyOnSelect: settings.fullscreenCopyOnSelect,
    keepsLines: settings.fullscreenExitOutput === "transcript",
    drawMore: (count, width) =>
      clip(` ${accent(`↓ ${dotted(`${count} more lines`, hint("tui.altScreen.bottom", "to the end"))}`)}`, width),
    copy: (text) =>
      display.attempt(async () => {
        await copyToClipboard(text);
        display.flash = "Copied the selection.";
      }),
  });
}
