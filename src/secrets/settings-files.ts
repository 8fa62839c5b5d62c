// Reads the secrets out of one settings file.
import path from "node:path";
import { isRecord } from "../base/schema.ts";
import { isMadeOfWords, isSecretName, secretsOf, wordsOf } from "./named-values.ts";
import { shapeSpans } from "./shapes.ts";

type Setting = [name: string, value: string];
type Parser = (text: string) => Promise<unknown>;

const dotenv: Parser = async (text) => (await import("dotenv")).parse(text);
const json: Parser = async (text) => (await import("jsonc-parser")).parse(text);
const toml: Parser = async (text) => (await import("smol-toml")).parse(text);
const ini: Parser = async (text) => (await import("ini")).parse(text);
const yaml: Parser = async (text) =>
  (await import("yaml"))
    .parseAllDocuments(text, { schema: "failsafe", logLevel: "silent", uniqueKeys: false })
    .map((document) => document.toJS());
const xml: Parser = async (text) => {
  const options = { ignoreAttributes: false, attributeNamePrefix: "", textNodeName: "value", parseTagValue: false };
  return new (await import("fast-xml-parser")).XMLParser(options).parse(text);
};
const passwordsBy =
  (pattern: RegExp): Parser =>
  async (text) => ({ PASSWORD: [...text.matchAll(pattern)].map(([, one]) => one) });
/** For files of which `assignmentsIn` or the shapes of secrets find everything. */
const plain: Parser = async () => undefined;
const settingsAt = (text: string, pattern: RegExp): { name?: string; value: string }[] =>
  Array.from(text.matchAll(pattern), ([, name, value, other = ""]) => ({ name, value: value ?? other }));
const plist: Parser = async (text) => settingsAt(text, /<key>([^<]+)<\/key>\s*<string>([^<]+)/g);
/** A string that a program gives to a name, as in `a: T = "b"`, `'a' => 'b'`, `define('A', 'b')` and `#define A "b"`. */
const LITERAL =
  /\b(\w{1,80})(?:["']?\]?(?:: ?&?\w+)? *(?:=>|:?=|:)|(?<=[A-Z]{2})(?:["'],| ))\s{0,80}(?:"((?:\\.|[^"\\\n])+)"|'((?:\\.|[^'\\\n])+)')/g;
/** Programs also keep the names under which secrets are found, as in `TOKEN = "AWS_SESSION_TOKEN"`. */
const code: Parser = async (text) =>
  settingsAt(text, LITERAL).filter(({ value }) => !(isMadeOfWords(value) && isSecretName(value)));
/** Source files that are named like settings, such as local_settings.py and wp-config.php, but not their tests. */
const SETTINGS_IN_CODE =
  /^(?!.*(?:test|spec))(?:.*[._-])?(?:settings|config|secrets?|credentials|keys|env|environment|local|dev|development|prod|production)(?:[._-].*)?\.(?:py|php|rb|exs|[cm]?[jt]s|swift|kt|java|go|rs|cs|dart|lua|h)$/;

/** By the name of the file. The first that fits decides. */
const FORMATS: [RegExp, Parser][] = [
  [/\.(?:json[c5]?|tfstate)$/, json],
  [/\.ya?ml$|^kubeconfig$/, yaml],
  [/\.toml$/, toml],
  [/\.(?:xml|config|pubxml)$/, xml],
  [/\.plist$/, plist],
  [SETTINGS_IN_CODE, code],
  [/\.(?:tf|hcl|gradle|gradle\.kts)$/, code],
  [/^env$|^\.env(?:rc)?(?:$|[._-])|\.(?:env|flaskenv|vars|secrets)$/, dotenv],
  [/\.(?:ini|cfg|cnf|conf|npmrc|pypirc|s3cfg)$|^(?:credentials|config)$/, ini],
  [/^[._]netrc$/, passwordsBy(/\bpassword\s+"?([^\s"]+)/g)],
  [/^\.pgpass$/, passwordsBy(/^(?:[^:\n]*:){4}(.+)/gm)],
  [/\.(?:properties|tfvars|terraformrc|yarnrc|git-credentials|pem|key|p8)$|^id_[a-z\d]+$/, plain],
  [/\.(?:sh|ps1|xcconfig|bashrc|bash_profile|zshrc|zshenv|z?profile)$/, plain],
  [/(?:password|secret|token|key)(?:\.txt)?$/, plain],
];
const MIN_BASE64_BYTES = 9;
const LOCK_FILE = /[.-]lock\.\w+$|^npm-shrinkwrap/;
/** Spares most files the parser. */
const MAY_HOLD_SECRET = /pass|pwd?\b|secret|token|key|auth|credential|salt|pepper|sig=|_pat\b|\\u00|hook|:\S{4,256}@/i;

function parserFor(file: string): Parser | undefined {
  const name = path.basename(file).toLowerCase();
  if (LOCK_FILE.test(name)) return undefined;
  // A copy such as app.json.bak or config.yml.local is in the format of its original.
  const original = name.replace(/\.(?:bak|backup|old|orig|local|dev|prod|dist)$|~$/, "");
  return FORMATS.find(([pattern]) => pattern.test(name) || (original !== name && pattern.test(original)))?.[1];
}

export const isSettingsFile = (file: string): boolean => parserFor(file) !== undefined;

/** Every secret of the file, also as the file or a program might spell it. */
export async function secretsInFile(file: string, content: string): Promise<string[]> {
  const text = content.replace(/\r\n?/g, "\n");
  const parser = parserFor(file) ?? plain;
  // Such as config/master.key: the file's name is the setting's.
  const alone: Setting[] = /^\s*[^\s=]+=*\s*$/.test(text) && parser === plain ? [[nameOfFile(file), text]] : [];
  if (alone.length === 0 && !MAY_HOLD_SECRET.test(text) && !/netrc|pgpass/.test(file)) return [];
  // What is left of a file that does not parse is still read line by line.
  const parsed = await parser(text)
    .then((data) => [...settingsIn(data, "")])
    .catch(() => []);
  // In a program, a value without quotes is another name.
  const settings = [...alone, ...parsed, ...(parser === code ? [] : assignmentsIn(text))];
  const names = new Set(
    settings.flatMap(([name, value]) =>
      /(?:^|_)(?:user|name|username|db|database)$/.test(wordsOf(name)) && isMadeOfWords(value) && !isSecretName(name)
        ? [value]
        : [],
    ),
  );
  const secrets = [
    ...settings.flatMap(([name, value]) => secretsOf(name, value)),
    ...shapeSpans(text).map(({ start, end }) => text.slice(start, end)),
  ];
  return [...new Set(secrets.filter((secret) => !names.has(secret)).flatMap(spellingsOf))];
}

const nameOfFile = (file: string): string => path.basename(file).replace(/\.txt$/, "");

function* settingsIn(data: unknown, name: string): Generator<Setting> {
  if (typeof data === "string") {
    yield [name, data];
    // A value of several lines is often a whole file, or one secret that was wrapped.
    if (!data.trim().includes("\n")) return;
    yield* assignmentsIn(data);
    for (const line of data.split("\n")) if (/^\s*[\w+/-]{20,}=*\s*$/.test(line)) yield [name, line];
  } else if (Array.isArray(data)) {
    // In a list of arguments, a flag names what follows it.
    for (const [at, item] of data.entries())
      yield* settingsIn(item, /^--[\w-]+$/.exec(String(data[at - 1]))?.[0] ?? name);
  } else if (isRecord(data)) {
    const label = data.name ?? data.key ?? data.Name ?? data.Key;
    const isCollection = data.kind === "Secret" || (isSecretName(name) && /s$|_data$/i.test(name));
    for (const [key, item] of Object.entries(data)) {
      if (/^(?:value|default)$/i.test(key)) yield* settingsIn(item, typeof label === "string" ? label : name);
      else if (data.kind === "Secret") yield* settingsIn(item, /^(?:string)?data$/i.test(key) ? "secret_data" : key);
      else if (item !== label || !/^key$/i.test(key) || !("value" in data))
        yield* settingsIn(item, isCollection ? `${name}.${key}` : key);
    }
  }
}

/** `name = "value"` anywhere, and `name = value` on a line of its own, even in a comment. */
const QUOTED =
  /(?<![\w.-])([\w.-]{1,80})["']?[ \t]*[=:][ \t]*(?:"((?:\\.|[^"\\\n]){1,4096})"|'((?:''|[^'\n]){1,4096})')/g;
const UNQUOTED =
  /^[ \t#;!/-]{0,80}(?:export +)?(?:\S{1,200}:(?=_))?([\w.-]{1,80})[ \t]*[=:][ \t]*([^\s"']\S*)(?=[ \t]*$|[ \t]+[#;])/gm;

/**
 * The whole grammar of .properties and .tfvars. In other formats it finds what a parser drops: a value that is commented
 * out or set again, and escapes as they were written.
 */
function* assignmentsIn(text: string): Generator<Setting> {
  for (const pattern of [QUOTED, UNQUOTED]) {
    for (const [, name = "", value, other] of text.matchAll(pattern)) yield [name, value ?? other ?? ""];
  }
}

function spellingsOf(secret: string): string[] {
  const inXml = secret
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replaceAll('"', "&quot;");
  const unescaped = secret.replace(/\\([\\"=:#!])/g, "$1");
  // Whole groups of three bytes are encoded alike whatever follows them, such as the newline from `echo`.
  const bytes = Buffer.from(secret);
  const inBase64 =
    bytes.length >= MIN_BASE64_BYTES ? bytes.toString("base64", 0, bytes.length - (bytes.length % 3)) : secret;
  const inUrl = encodeURIComponent(secret.toWellFormed());
  return [secret, unescaped, JSON.stringify(secret).slice(1, -1), inXml, inUrl, inBase64];
}
