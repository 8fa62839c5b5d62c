import { ExitStatus, UserError } from "../../base/errors.ts";
import { documentedFlags, type Flag } from "../flags.ts";
import type { Runnable, Subcommand } from "../subcommands.ts";

const HELP = `Usage: belay completion bash|zsh|fish

Prints a script that completes Belay's commands, flags and their choices. To use it:

  bash  add to ~/.bashrc:  eval "$(belay completion bash)"
  zsh   add to ~/.zshrc, after compinit:  eval "$(belay completion zsh)"
  fish  belay completion fish > ~/.config/fish/completions/belay.fish
`;

const SCRIPTS: Record<string, (flags: [string, Flag][], commands: Record<string, Subcommand>) => string[]> = {
  bash: (flags, commands) => [
    "_belay() {",
    '  local word="${COMP_WORDS[COMP_CWORD]}" choices=',
    '  case "$((COMP_CWORD > 1)) ${COMP_WORDS[1]}" in',
    ...Object.entries(commands).map(
      ([name, command]) =>
        `    "1 ${name}") COMPREPLY=($(compgen -W "${wordsOf(name, command)}" -- "$word")); return ;;`,
    ),
    "  esac",
    '  case "${COMP_WORDS[COMP_CWORD-1]}" in',
    ...flags.flatMap(([name, { choices }]) => (choices ? [`    --${name}) choices="${choices.join(" ")}" ;;`] : [])),
    `    *) [[ $word == -* ]] && choices="${flags.map(([name]) => `--${name}`).join(" ")}"`,
    `       [[ $word != -* && $COMP_CWORD == 1 ]] && choices="${Object.keys(commands).join(" ")}" ;;`,
    "  esac",
    '  COMPREPLY=($(compgen -W "$choices" -- "$word"))',
    "}",
    "complete -o default -F _belay belay",
  ],
  zsh: (flags, commands) => [
    "_belay() {",
    '  case "$((CURRENT > 2)) $words[2]" in',
    ...Object.entries(commands).map(
      ([name, command]) => `    "1 ${name}") compadd -- ${wordsOf(name, command)}; _files; return ;;`,
    ),
    "  esac",
    "  _arguments \\",
    ...flags.map(([name, { help, value, choices }]) => {
      const values = choices ? `(${choices.join(" ")})` : "_files";
      return `    ${quoted(`*--${name}[${help.replace(/[[\]:]/g, "\\$&")}]${value ? `:value:${values}` : ""}`)} \\`;
    }),
    `    '1:command:(${Object.keys(commands).join(" ")})' '*:file:_files'`,
    "}",
    "compdef _belay belay",
  ],
  fish: (flags, commands) => [
    ...Object.entries(commands).map(
      ([name, { help }]) => `complete -c belay -n __fish_use_subcommand -a ${name} -d ${quoted(help)}`,
    ),
    ...Object.entries(commands).map(
      ([name, command]) =>
        `complete -c belay -n '__fish_seen_subcommand_from ${name}' -a ${quoted(wordsOf(name, command).replace("$(", "("))}`,
    ),
    ...flags.map(([name, { help, value, choices }]) => {
      const values = choices ? ` -x -a ${quoted(choices.join(" "))}` : value ? " -r" : "";
      return `complete -c belay -n ${quoted(`not __fish_seen_subcommand_from ${Object.keys(commands).join(" ")}`)} -l ${name}${values} -d ${quoted(help)}`;
    }),
  ],
};

/** Shell code for what may follow a subcommand: the actions in its usage, and the options that its help names. */
function wordsOf(name: string, { usage }: Subcommand): string {
  const actions = /^[a-z|]+$/.test(usage) ? usage.split("|") : [];
  return [...actions, `$(belay ${name} --help | grep -oE -e '--[a-z-]+' | sort -u)`].join(" ");
}

/** Single quotes, in the one form that all three shells read alike. */
function quoted(text: string): string {
  return `'${text.replaceAll("'", `'"'"'`)}'`;
}

/** The table of commands is passed in, since it is what loads this file. */
export function completionOf(commands: Record<string, Subcommand>): Runnable {
  return {
    async run([shell = ""]: string[]): Promise<number> {
      const script = Object.hasOwn(SCRIPTS, shell) ? SCRIPTS[shell] : undefined;
      if (!script && shell !== "--help" && shell !== "-h")
        throw new UserError("Name a shell: belay completion bash, zsh or fish.");
      const flags = Object.values(documentedFlags()).flatMap((group) => Object.entries(group));
      process.stdout.write(script ? `${script(flags, commands).join("\n")}\n` : HELP);
      return ExitStatus.done;
    },
  };
}
