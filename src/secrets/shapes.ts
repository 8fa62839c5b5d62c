// Secrets that give themselves away by their form.
import { hasSubstance, isMadeOfWords, isSecret } from "./named-values.ts";

/** Where a secret sits in a text. */
export interface Span {
  start: number;
  end: number;
  /** A further line of the private key that the span before belongs to. */
  continues?: boolean;
  /** It is masked even if the repository has committed it. */
  isLive?: boolean;
}

/** Tokens that announce themselves by a prefix. Shape alone, such as 40 hex digits, never makes a secret. */
const TOKEN_SHAPES = [
  /gh[pousr]_[A-Za-z0-9]{36,}/, // GitHub
  /github_pat_\w{50,}/,
  /gl(?:pat|rt|dt|ptt)-[\w-]{20,}/, // GitLab
  /sk-[\w-]{20,}/, // OpenAI, Anthropic, OpenRouter, DeepSeek
  /[sr]k_(?:live|test)_[A-Za-z0-9]{20,}/, // Stripe
  /whsec_[A-Za-z0-9]{24,}/,
  /(?:gsk_|xai-|pplx-|csk-|r8_|hf_|npm_)[A-Za-z0-9]{34,}/, // Groq, xAI, Perplexity, Cerebras, Replicate, Hugging Face, npm
  /nvapi-[\w-]{50,}/, // NVIDIA
  /A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])/, // AWS
  /AIza[\w-]{35}(?![\w-])/, // Google
  /(?:ya29\.|GOCSPX-)[\w-]{28,}/,
  /x(?:ox[abeprs]|app)-\d[A-Za-z0-9-]{20,}/, // Slack
  /hooks\.slack\.com\/services\/T\w{6,16}\/B\w{6,16}\/\w{20,}/,
  /pypi-AgE[\w-]{50,}/,
  /SG\.[\w-]{22}\.[\w-]{43}/, // SendGrid
  /(?:shp(?:at|ca|pa|ss)_|do[opr]_v1_|dapi)[a-f0-9]{32,}/, // Shopify, DigitalOcean, Databricks
  /(?:dckr_pat_|lin_api_|sntry[su]_|hvs\.)[\w-]{27,}/, // Docker, Linear, Sentry, Vault
  /AGE-SECRET-KEY-1[A-Z0-9]{58}/,
  /eyJ[\w-]{8,512}\.eyJ[\w-]{8,8192}\.[\w-]{20,}/, // A signed JSON Web Token
];
/** The shapes that tests and manuals are full of. */
const SAMPLE_SHAPE = /^(?:eyJ|[sr]k_test_)/;
/** A token starts a word, or follows an escape (`\n`, `%3D`) or a colour code that happens to end in a letter. */
const WORD_START = String.raw`(?<=^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\[[\d;]{0,16}[mK])`;

/** After its name, or after its key's id in the CSV file that AWS hands out. */
const AWS_SECRET =
  /(?:secret_?access_?key["']?\s{0,8}[:=]\s{0,8}["']?|AKIA\w{16},)([A-Za-z0-9+/]{40})(?![A-Za-z0-9+/])/gi;
/** As `curl -v` and logs print it. */
const AUTHORIZATION = /[Aa]uthorization["']?: ["']?(?:Basic|Bearer|[Tt]oken) ([\w+/.~-]{16,4096}=*)/g;
const URL_LOGIN = /:\/\/([^\s:/?#"'`\\]{0,128}):([^\s/?#"'`\\,]{4,256})@(?=[\w[$])/g;
/** `NAME=value` to the end of a line, as `env` prints it, perhaps after what grep or diff puts first. */
const VARIABLE =
  /=(?<=(?:^|[\s:+#-])([A-Z][A-Z\d_]{2,80})=)(["']?)([^\s"'`]{6,512}(?<![,;\\]))(?=\2[ \t]{0,80}(?:$|#))/gm;
const PASSWORD_NAME = /(?:pass(?:word|wd|phrase)?|pwd)["']?(?:[ \t]*(?:=>|[=:>,]))[ \t]*["']?$/i;
const PASSWORD_NAME_LENGTH = 40;
const TEMPLATE = /^[$%:*.]|[{}<>()[\]]|MASKED_SECRET_/;
const KEY_PART = /-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----|\\[nr]|([A-Za-z0-9+/]{40,}={0,2})/g;
const LAST_KEY_LINE = /(?<=\\n|[\s"':])[A-Za-z0-9+/]{2,39}={0,2}(?=\\?\r?\n|\\[nr]|["']| +$)/;
/** Room between two lines of a key, for headers or for the file name that grep puts before each. */
const KEY_LINE_GAP = 200;
/** A login in a URL, or a variable. Most keys in a tool's result are shorter. */
const SHORTEST_SHAPE = 10;

let tokens: RegExp | undefined;

/** Tells a token from documentation (`ghp_xxxx…`) and from a name such as `sk-fading-circle-before`. */
function looksRandom(token: string): boolean {
  if (!hasSubstance(token)) return false;
  if (!token.startsWith("sk-")) return true;
  const parts = token.split(/[-_]/);
  return parts.some((part) => part.length >= 12 && /\d|[A-Z]{2}/.test(part) && /[a-z]/i.test(part));
}

function* tokenSpans(text: string): Generator<Span> {
  tokens ??= new RegExp(TOKEN_SHAPES.map((shape) => shape.source).join("|"), "g");
  let wordStart: RegExp | undefined;
  for (const { 0: token, index } of text.matchAll(tokens)) {
    wordStart ??= new RegExp(WORD_START, "y");
    wordStart.lastIndex = index;
    if (wordStart.test(text) && looksRandom(token))
      yield { start: index, end: index + token.length, isLive: !SAMPLE_SHAPE.test(token) };
  }
  for (const { 0: whole, 1: value = "", index } of text.matchAll(AWS_SECRET)) {
    const end = index + whole.length;
    if (looksRandom(value)) yield { start: end - value.length, end, isLive: true };
  }
  for (const { 0: whole, 1: value = "", index } of text.matchAll(AUTHORIZATION)) {
    const end = index + whole.length;
    if (isSecret("token", value)) yield { start: end - value.length, end };
  }
}

function* urlPasswordSpans(text: string): Generator<Span> {
  for (const { 0: whole, 1: user, 2: password = "", index } of text.matchAll(URL_LOGIN)) {
    const end = index + whole.length - 1;
    if (password !== user && !TEMPLATE.test(password) && hasSubstance(password)) {
      yield { start: end - password.length, end };
    }
  }
}

/**
 * Each line of a private key is a secret of its own. So line numbers hold, and a line is masked alike when it is
 * indented, escaped, ended by CRLF, or part of a key whose start or end was cut off.
 */
function* privateKeySpans(text: string): Generator<Span> {
  if (!text.includes("PRIVATE KEY")) return;
  let lines: Span[] = [];
  let isKey = false;
  let lastEnd = 0;
  for (const { 0: part, 1: edge, 2: label, 3: line, index } of text.matchAll(KEY_PART)) {
    if (!edge && !(line && /[A-Z]/.test(line) && /[G-Zg-z]/.test(line))) continue;
    const isNear = index - lastEnd <= KEY_LINE_GAP;
    const isPrivate = label?.includes("PRIVATE KEY") ?? false;
    if (edge === "END" && isPrivate && isNear && lines.length > 0) {
      const rest = LAST_KEY_LINE.exec(text.slice(lastEnd, index));
      if (rest)
        lines.push({ start: lastEnd + rest.index, end: lastEnd + rest.index + rest[0].length, continues: true });
      isKey = true;
    }
    if (edge || !isNear) {
      if (isKey) yield* lines;
      lines = [];
      isKey = edge === "BEGIN" && isPrivate;
    }
    lastEnd = index + part.length;
    if (line) lines.push({ start: index, end: lastEnd, continues: lines.length > 0 });
  }
  if (isKey) yield* lines;
}

function* variableSpans(text: string): Generator<Span> {
  for (const { 0: rest, 1: name = "", 3: value = "", index } of text.matchAll(VARIABLE)) {
    // In a program, words without a digit are another variable.
    const mayBeCode = isMadeOfWords(value) && !/\d/.test(value);
    if (!mayBeCode && isSecret(name, value))
      yield { start: index + rest.length - value.length, end: index + rest.length };
  }
}

/** Whether the span is the whole value of a setting such as `DB_PASSWORD=` or `"password": `. */
export const followsPasswordName = (text: string, { start, end }: Span): boolean =>
  !/\w/.test(text.charAt(end)) && PASSWORD_NAME.test(text.slice(Math.max(0, start - PASSWORD_NAME_LENGTH), start));

export function shapeSpans(text: string): Span[] {
  if (text.length < SHORTEST_SHAPE) return [];
  return [...tokenSpans(text), ...urlPasswordSpans(text), ...privateKeySpans(text), ...variableSpans(text)];
}
