import { documentedFlags, type Flag } from "./flags.ts";
import { SUBCOMMANDS } from "./subcommands.ts";

const NAME_COLUMN = 34;

const row = (name: string, help: string): string => `  ${`${name} `.padEnd(NAME_COLUMN)}${help}`;

export function flagUsage(name: string, { short, value }: Flag): string {
  return `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`;
}

export function flagHelp({ help, choices }: Flag): string {
  return choices ? `${help}: ${choices.join(", ")}` : help;
}

export function helpText(): string {
  const commands = Object.entries(SUBCOMMANDS).map(([name, { usage, help }]) => row(`${name} ${usage}`, help));
  const groups = Object.entries(documentedFlags()).map(([heading, flags]) => [
    `${heading}:`,
    ...Object.entries(flags).map(([name, flag]) => row(flagUsage(name, flag), flagHelp(flag))),
  ]);
  const sections = [
    ["Belay, a coding agent for the terminal."],
    [
      "Usage:",
      row("belay [FLAGS] [@FILE] [PROMPT]", "Open the terminal interface"),
      row('belay -p "PROMPT"', "Answer and exit; piped input joins the prompt"),
    ],
    ["Commands (each takes --help):", ...commands],
    ...groups,
    ["Exit status: 0 done, 1 failed, 2 usage or configuration, 3 a limit, 130 interrupted."],
  ];
  return sections.map((lines) => lines.join("\n")).join("\n\n");
}
