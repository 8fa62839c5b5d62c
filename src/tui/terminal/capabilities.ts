type ImageProtocol = "kitty" | "iterm2" | null;
export type ColorMode = "truecolor" | "256color" | "none";

export interface TerminalCapabilities {
  images: ImageProtocol;
  trueColor: boolean;
  hyperlinks: boolean;
}

let known: TerminalCapabilities | undefined;

/** What the environment says about the terminal. It sends no query, so it costs no time. */
export function detectCapabilities(env: NodeJS.ProcessEnv = process.env): TerminalCapabilities {
  const names = `${env.TERM_PROGRAM} ${env.TERM} ${env.LC_TERMINAL}`.toLowerCase();
  const trueColor = /^(truecolor|24bit)$/i.test(env.COLORTERM ?? "");
  // A multiplexer inherits the variables of whichever terminal started it, and does not keep images.
  if (env.TMUX || /tmux|screen/.test(names)) return { images: null, trueColor, hyperlinks: false };
  if (/kitty|ghostty/.test(names)) return { images: "kitty", trueColor: true, hyperlinks: true };
  if (/iterm|wezterm/.test(names)) return { images: "iterm2", trueColor: true, hyperlinks: true };
  const modern = /vscode|alacritty|foot/.test(names) || Boolean(env.WT_SESSION || env.VTE_VERSION);
  return { images: null, trueColor: trueColor || modern, hyperlinks: modern };
}

export function getCapabilities(): TerminalCapabilities {
  known ??= detectCapabilities();
  return known;
}

/** Overrules what was detected, as a setting may. */
export function setCapabilities(overrides: Partial<TerminalCapabilities>): void {
  known = { ...detectCapabilities(), ...overrides };
}

export function getColorMode(): ColorMode {
  if (process.env.NO_COLOR || process.env.TERM === "dumb") return "none";
  return getCapabilities().trueColor ? "truecolor" : "256color";
}
