import type { AutocompleteProvider, SlashCommand } from "../../../tui/editor/autocomplete.ts";
import { CombinedAutocompleteProvider } from "../../../tui/editor/combined-provider.ts";
import type { App } from "../app.ts";
import { builtInsOf } from "../commands/table.ts";

/** Completes commands and files. The commands are asked for anew each time, since extensions come and go. */
export function createCompletion(app: App): AutocompleteProvider {
  const listFiles = async (): Promise<string[]> => (await app.send({ type: "list_files" })).files;
  let files = { cwd: "", provider: new CombinedAutocompleteProvider([], "") };
  return {
    async getSuggestions(lines, cursorLine, cursorCol, options) {
      const { cwd } = app.state;
      if (cwd !== files.cwd) files = { cwd, provider: new CombinedAutocompleteProvider([], cwd, listFiles) };
      const commands = lines[0]?.startsWith("/") && new CombinedAutocompleteProvider(await commandsOf(app), cwd);
      const isMention = /(?:^|\s)@\S*$/.test(lines[cursorLine]?.slice(0, cursorCol).slice(-1024) ?? "");
      return (commands && !isMention ? commands : files.provider).getSuggestions(lines, cursorLine, cursorCol, options);
    },
    applyCompletion: (...choice) => files.provider.applyCompletion(...choice),
  };
}

async function commandsOf(app: App): Promise<SlashCommand[]> {
  const { commands } = await app.send({ type: "get_commands" });
  const builtIns = builtInsOf(app).filter(({ name }) => !commands.some((command) => command.name === name));
  return [
    ...builtIns,
    ...commands.map((command) => ({
      ...command,
      getArgumentCompletions: async (prefix: string) =>
        (await app.send({ type: "complete_command", name: command.name, prefix })).items,
    })),
  ];
}
