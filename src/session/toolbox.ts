import type { AgentTool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { estimateTextTokens } from "../history/compaction/estimate.ts";
import { BUILTIN_TOOLS, type BuiltinToolName } from "../tools/declarations.ts";
import type { AgentSession } from "./agent-session.ts";

const USUAL_TOOLS = ["read", "bash", "edit", "write"];

const isChange = (entry: string): boolean => /^[+-]/.test(entry);

/** Whether a name fits a pattern in which `*` stands for any characters. */
function fits(name: string, pattern: string): boolean {
  const parts = pattern.split("*").map((part) => part.replace(/\W/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "i").test(name);
}

/** Plain entries replace the selection; `+name` and `-name` then change it, in order. */
function selects(entries: string[], name: string, otherwise: boolean): boolean {
  const plain = entries.filter((entry) => !isChange(entry));
  const lastChange = entries.findLast((entry) => isChange(entry) && fits(name, entry.slice(1)));
  if (lastChange) return lastChange.startsWith("+");
  return plain.length > 0 || entries.length === 0 ? plain.some((entry) => fits(name, entry)) : otherwise;
}

/** Every tool that a session has, and which of them the model is offered. */
export class Toolbox {
  /** An estimate of what the offered tools add to a request. */
  tokens = 0;
  private readonly tools = new Map<string, AgentTool>();
  private readonly builtIn = new Set<AgentTool>();
  private offered: AgentTool[] = [];
  private readonly session: AgentSession;

  constructor(session: AgentSession) {
    this.session = session;
    for (const name of new Set([...USUAL_TOOLS, ...Object.keys(BUILTIN_TOOLS)])) {
      const tool = BUILTIN_TOOLS[name as BuiltinToolName](session.workbench.confined);
      this.builtIn.add(tool);
      this.register(tool, USUAL_TOOLS.includes(name));
    }
    for (const tool of session.options.customTools ?? []) this.register(tool);
  }

  /** The same array until the selection changes. */
  get active(): AgentTool[] {
    return this.offered;
  }

  get all(): AgentTool[] {
    return [...this.tools.values()];
  }

  isBuiltIn(tool: AgentTool): boolean {
    return this.builtIn.has(tool);
  }

  /** A tool takes the place of an earlier one with its name. */
  register(tool: AgentTool, isOnByDefault = true): void {
    this.tools.set(tool.name, tool);
    const others = this.offered.map(({ name }) => name).filter((name) => name !== tool.name);
    this.setActive(this.isWanted(tool, isOnByDefault) ? [...others, tool.name] : others);
  }

  /** Unknown and excluded names are passed over. The order is that of registration, so that requests stay alike. */
  setActive(names: string[]): void {
    const excluded = this.session.options.excludeTools ?? [];
    this.offered = this.all.filter(
      ({ name }) => names.includes(name) && !excluded.some((pattern) => fits(name, pattern)),
    );
    this.tokens = estimateTextTokens(
      JSON.stringify(this.offered.map(({ name, description, parameters }) => [name, description, parameters])),
    );
  }

  /** Refuses a misspelt name in the flags. Call it once every tool that exists at the start is registered. */
  checkChoices(): void {
    const { tools = [], excludeTools = [] } = this.session.options;
    const known = [...this.tools.keys()];
    for (const entry of [...tools, ...excludeTools].map((name) => name.replace(/^[+-]/, ""))) {
      const hint = known.some((name) => fits(name, entry)) ? "" : didYouMean(entry, known);
      // A name far from every known one may belong to a tool that is registered later.
      if (hint) throw new UserError(`There is no tool "${entry}".${hint}`);
    }
  }

  private isWanted(tool: AgentTool, isOnByDefault: boolean): boolean {
    const { options, settings } = this.session;
    const isBuiltIn = this.isBuiltIn(tool);
    let isWanted = isOnByDefault;
    if (settings.defaultTools) {
      // A plain list in the settings is about the built-in tools: it switches no other tool off.
      const entries = isBuiltIn
        ? settings.defaultTools
        : settings.defaultTools.map((entry) => (isChange(entry) ? entry : `+${entry}`));
      if (isBuiltIn || entries.length > 0) isWanted = selects(entries, tool.name, isWanted);
    }
    if (options.noTools === "all" || (options.noTools === "builtin" && isBuiltIn)) isWanted = false;
    return options.tools ? selects(options.tools, tool.name, isWanted) : isWanted;
  }
}
