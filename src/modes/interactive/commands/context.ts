import type { OwnCommands } from "../own-commands.ts";
import type { Composer } from "../prompt/composer.ts";
import type { ScreenContext } from "../screens/screen.ts";
import type { Themes } from "../themes.ts";
import type { Transcript } from "../transcript/transcript.ts";

/** What a slash command or a key may act on. */
export interface CommandContext extends ScreenContext {
  composer: Composer;
  ownCommands: OwnCommands;
  themes: Themes;
  transcript: Transcript;
  /** The user's own configuration folder. */
  agentDir: string;
  /** Lets the user edit a text in their own editor, and gives it as it was saved. */
  editExternally(text: string): Promise<string>;
  /** Stops Belay as Ctrl+Z does in a shell. */
  suspend(): void;
  /** Resolves when the session may be left to run on. */
  detach(): Promise<void>;
  /** Whether quitting ends the jobs, which it does not in a hosted session. */
  endsJobs(): boolean;
  quit(): void;
}
