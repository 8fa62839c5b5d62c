import type { SourceInfo } from "../config/resource.ts";
import type { MarkdownMessageType, MarkdownTransformer } from "../tui/host.ts";
import type {
  CommandDefinition,
  EntryRenderer,
  FlagDefinition,
  MessageRenderer,
  ShortcutDefinition,
  ToolRendererResolver,
} from "./api.ts";
import type { ExtensionContext } from "./context.ts";
import type { Scope } from "./strays.ts";
import type { ToolDefinition } from "./tool.ts";

export type Handler = (event: unknown, ctx: ExtensionContext) => unknown;

/** All that one run of a factory has registered. */
export class Extension {
  readonly sourceInfo: SourceInfo;
  /** Every call into its code goes through this. */
  readonly run: Scope;
  /** It is "loaded" once its factory has returned, and "started" from `session_start` on. */
  state: "loading" | "loaded" | "started" | "unloaded" = "loading";
  /** A list is replaced and never changed, so a handler may subscribe or unsubscribe while an event goes round. */
  readonly handlers = new Map<string, readonly Handler[]>();
  readonly tools = new Map<string, ToolDefinition>();
  readonly commands = new Map<string, CommandDefinition>();
  readonly shortcuts = new Map<string, ShortcutDefinition>();
  readonly flags = new Map<string, FlagDefinition>();
  readonly mcpServers = new Map<string, Record<string, unknown>>();
  readonly messageRenderers = new Map<string, MessageRenderer>();
  readonly entryRenderers = new Map<string, EntryRenderer>();
  readonly toolRenderers: ToolRendererResolver[] = [];
  transformer: { transform: MarkdownTransformer; types: readonly MarkdownMessageType[] } | undefined;
  /** What must be released when it is unloaded. */
  readonly cleanups = new Set<() => unknown>();

  constructor(sourceInfo: SourceInfo, run: Scope = (action) => action()) {
    this.sourceInfo = sourceInfo;
    this.run = run;
  }

  get path(): string {
    return this.sourceInfo.path;
  }

  get isBuiltin(): boolean {
    return this.sourceInfo.source === "builtin";
  }

  subscribe(event: string, handler: Handler): () => void {
    const current = (): readonly Handler[] => this.handlers.get(event) ?? [];
    const registration: Handler = (fired, ctx) => this.run(() => handler(fired, ctx));
    this.handlers.set(event, [...current(), registration]);
    return () => {
      const others = current().filter((other) => other !== registration);
      this.handlers.set(event, others);
    };
  }

  async unload(): Promise<void> {
    this.state = "unloaded";
    await Promise.allSettled([...this.cleanups].map(async (cleanup) => cleanup()));
  }
}
