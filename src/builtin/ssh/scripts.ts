// What runs on the other machine, in a POSIX shell. Values reach these scripts only as arguments.
import { shellQuote } from "../../base/format.ts";

/**
 * The only text that the user's login shell sees, so it does not matter which shell that is. It reads the real script
 * from the first line of input, and leaves the rest of the input to it.
 */
export const BOOTSTRAP = `exec sh -c 'IFS= read -r script && eval "$script"'`;

/** The line for `BOOTSTRAP`. `announce NUMBER` prints the number after `token`, to be told from other output. */
export function scriptLine(script: string, args: readonly string[], token: string): string {
  const quote = (text: string): string => shellQuote(text).replaceAll("\n", `'"$newline"'`);
  return `${[
    `newline=$(printf '\\n.'); newline=\${newline%.}`,
    `announce() { printf '\\000%s%010d' ${token} "$1"; }`,
    `fail() { printf '%s\\n' "$1" >&2; exit 1; }`,
    `set -- ${args.map(quote).join(" ")}`,
    "announce $$; announce $$ >&2",
    `eval ${quote(script)}`,
  ].join("; ")}\n`;
}

/** In place of `BOOTSTRAP` where the input is the user's. In octal, the script means nothing to any login shell. */
export function encodedCall(script: string, args: readonly string[]): string {
  const bytes = Buffer.from(`set -- ${args.map(shellQuote).join(" ")}${script}`).toString("latin1");
  const octal = bytes.replace(/[^\w ]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `exec sh -c 'eval "$(printf "${octal}")"'`;
}

/**
 * Lives as long as the connection, and ends the commands when its input ends, for whatever reason. $1 names a variable
 * that every command inherits, by which those that left their process group are found where /proc exists.
 */
export const KEEPER = `
exec >/dev/null 2>&1
trap '' HUP
send() {
  for one in $2; do kill -s "$1" -- "-$one"; done
  for one in $(grep -lsxz "$3" /proc/[0-9]*/environ | cut -d/ -f3); do kill -s "$1" "$one"; done
}
finish() { send TERM "$@"; (sleep 1; send KILL "$@") & }
groups=
while read -r action group number; do
  [ "$action" = watch ] && groups="$groups $group"
  [ "$action" = stop ] && finish "$group" "$1=$number"
  groups=$(for one in $groups; do kill -s 0 -- "-$one" && echo "$one"; done)
done
finish "$groups" "$1=.*"
`;

/** Prints the real path of the folder $1, and the home folder. */
export const LOCATE = `
cd && CDPATH= cd -P -- "$1" 2>/dev/null || fail "there is no folder $1"
printf '%s\\000%s' "$PWD" "$HOME"
`;

/**
 * Runs in the folder $1 the shell command $2, or else the program in the other arguments.
 * Its input is a line that lets it start, and then shell code that sets its variables.
 */
export const RUN = `
folder=$1 command=$2
shift 2
read -r watched || exit
eval "$(cat)"
exec </dev/null
if command -v bash >/dev/null; then shell="bash --norc"; else shell=sh; fi
if ! cd -- "$folder" 2>&1; then false
elif [ $# -eq 0 ] && [ \${#command} -lt 30000 ]; then $shell -c -- "$command" 2>&1
elif [ $# -eq 0 ]; then printf %s "$command" | $shell -c 'eval "$(cat)"' 2>&1
elif command -v "$1" >/dev/null; then "$@"
else echo "$1 is not installed on the remote machine. Use what is, such as grep or find, through bash." >&2; (exit 127)
fi
announce $?
`;

/** Runs in the folder $1 the shell command $2, with the variables that the code in $3 sets. */
export const RUN_ON_TERMINAL = `
cd -- "$1" && eval "$3" || exit
if command -v bash >/dev/null; then exec bash --norc -c -- "$2"; else exec sh -c -- "$2"; fi
`;

/** Prints nothing if nothing is at $1, and otherwise its kind, size, time and real path, a line each. */
export const STAT = `
[ -e "$1" ] || exit 0
if [ -f "$1" ]; then echo file; elif [ -d "$1" ]; then echo folder; else echo other; fi
export LC_ALL=C
stat -L -c "%s$newline%.3Y" "$1" 2>/dev/null || stat -L -f %z%n%Fm "$1" || exit
readlink -f "$1" 2>/dev/null || printf '%s\\n' "$1"
`;

export const READ = `
[ -f "$1" ] || [ ! -e "$1" ] || fail "$1 is not a regular file"
exec cat "$1"
`;

/** Prints each name in the folder $1, with a slash after those of folders, and a NUL. */
export const LIST = `
cd "$1" && [ -r . ] || fail "$1 cannot be listed"
for name in * .[!.]* ..?*; do
  if [ -d "$name" ]; then printf '%s/\\000' "$name"
  elif [ -e "$name" ] || [ -L "$name" ]; then printf '%s\\000' "$name"
  fi
done
`;

/**
 * Gives the file $1 the $2 bytes of the input. They go to a draft first, so a connection that breaks changes nothing.
 * A rename would part a file from its other names or its owner; such a file is overwritten, and put back on failure.
 */
export const WRITE = `
file=$1
if [ -L "$file" ]; then file=$(readlink -f "$file") || fail "$1 is a link that leads nowhere"; fi
[ ! -e "$file" ] || { [ -f "$file" ] && [ -w "$file" ]; } || fail "$1 is not a writable file"
mkdir -p "\${file%/*}/" || exit
draft=\${file%/*}/.belay-$$.tmp
trap 'rm -f "$draft" "$draft.old"' EXIT
trap 'exit 1' HUP TERM PIPE
if [ -e "$file" ]; then cp -p "$file" "$draft" || exit; fi
cat >"$draft" || exit
[ $(wc -c <"$draft") -eq "$2" ] || fail "only part of the content arrived"
if [ -z "$(find "$file" -prune \\( -links +1 -o ! -user "$(id -u)" \\) 2>/dev/null)" ]; then mv -f "$draft" "$file"
else cp "$file" "$draft.old" && { cat "$draft" >"$file" || { cat "$draft.old" >"$file"; exit 1; }; }
fi
`;
