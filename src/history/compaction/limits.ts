// How a context window is shared out. pi's defaults suit large windows, and shrink here for small ones.
import type { Model } from "../../ai/model.ts";

export interface CompactionSettings {
  enabled: boolean;
  /** Room left for the reply: compaction starts when the context grows into it. */
  reserveTokens: number;
  /** How much of the newest history stays as it is. */
  keepRecentTokens: number;
  /** The newest step is kept even if it exceeds `keepRecentTokens`, unless it exceeds this too. */
  maxKeptTokens?: number;
}

export const DEFAULT_COMPACTION_SETTINGS: CompactionSettings = {
  enabled: true,
  reserveTokens: 16_384,
  keepRecentTokens: 20_000,
};

const MAX_OUTPUT = { maxLines: 2000, maxBytes: 51_200 };
const SMALL_WINDOW = 32_768;

/** Defaults shrink with the window. A value that the user chose stands, as far as the window allows. */
export function scaleCompaction(
  settings: Partial<CompactionSettings>,
  { contextWindow }: Pick<Model, "contextWindow">,
): CompactionSettings {
  const defaults = DEFAULT_COMPACTION_SETTINGS;
  const { enabled = true, reserveTokens: reserve = defaults.reserveTokens } = settings;
  const { keepRecentTokens: keep = defaults.keepRecentTokens } = settings;
  const isReserveChosen = reserve !== defaults.reserveTokens && reserve < contextWindow;
  const reserveTokens = isReserveChosen ? reserve : Math.min(defaults.reserveTokens, Math.floor(contextWindow / 4));
  const maxKeptTokens = Math.floor((contextWindow - reserveTokens) / 2);
  const wanted = keep === defaults.keepRecentTokens ? Math.min(keep, Math.floor(contextWindow / 6)) : keep;
  return { enabled, reserveTokens, keepRecentTokens: Math.min(wanted, maxKeptTokens), maxKeptTokens };
}

/** Takes scaled settings. */
export function shouldCompact(contextTokens: number, contextWindow: number, settings: CompactionSettings): boolean {
  return settings.enabled && contextTokens > contextWindow - settings.reserveTokens;
}

/** The most that one tool result may hold. Even at a token a byte, as digits can cost, it leaves room to work. */
export function outputLimitsFor(contextWindow: number): { maxLines: number; maxBytes: number } {
  // The prompt and the tools take a far larger share of a small window.
  const share = contextWindow < SMALL_WINDOW ? 0.25 : 0.4;
  const maxBytes = Math.min(MAX_OUTPUT.maxBytes, Math.max(512, Math.floor(contextWindow * share)));
  return { maxLines: Math.min(MAX_OUTPUT.maxLines, Math.floor(maxBytes / 16)), maxBytes };
}
