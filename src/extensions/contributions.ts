import type { CustomEntry } from "../history/entries.ts";
import type { CustomMessage } from "../history/messages.ts";
import type { Contributions, ToolRenderers } from "../tui/host.ts";
import type { HookHost } from "./hooks.ts";

/** What a terminal asks the extensions whenever it draws. Where two register the same name, the first wins. */
export function contributionsOf(host: HookHost): Contributions {
  const first = <Value>(pick: (extension: HookHost["extensions"][number]) => Value | undefined): Value | undefined =>
    host.extensions.map(pick).find((value) => value !== undefined);
  return {
    toolRenderers(name) {
      const resolvers = host.extensions.flatMap(({ toolRenderers }) => toolRenderers);
      const from = (index: number): ToolRenderers | undefined => {
        const resolver = resolvers[index];
        return resolver
          ? resolver(name, () => from(index + 1))
          : (first(({ tools }) => tools.get(name)) as ToolRenderers);
      };
      return from(0);
    },
    renderMessage: (message, options, theme) =>
      first(({ messageRenderers }) => messageRenderers.get(message.customType))?.(
        message as CustomMessage,
        options,
        theme,
      ),
    renderEntry: (entry, options, theme) =>
      first(({ entryRenderers }) => entryRenderers.get(entry.customType))?.(entry as CustomEntry, options, theme),
    markdownTransformers: (type) =>
      host.extensions.flatMap(({ transformer }) => (transformer?.types.includes(type) ? [transformer.transform] : [])),
    shortcuts: () =>
      host.extensions.flatMap((extension) =>
        [...extension.shortcuts].map(([shortcut, { description, handler }]) => ({
          shortcut,
          description,
          async run(): Promise<void> {
            try {
              await extension.run(() => handler(host.context));
            } catch (error) {
              host.report(extension, `shortcut ${shortcut}`, error);
            }
          },
        })),
      ),
  };
}
