// Where other programs keep their logins, caches and sockets.
import fs from "node:fs";
import path from "node:path";
import { entriesIn } from "../base/peek.ts";

export type Env = NodeJS.ProcessEnv;

const words = (text: string): string[] => text.trim().split(/\s+/);
const absolute = (paths: (string | undefined)[]): string[] =>
  paths.flatMap((one) => (one && path.isAbsolute(one) ? path.resolve(one) : []));

/** Each name in each folder. Only the folders are normalised, since that is slow and there are hundreds of names. */
function under(folders: (string | undefined)[], names: string | string[]): string[] {
  const inner = (typeof names === "string" ? words(names) : names).map((name) => name.replaceAll("/", path.sep));
  const prefixes = absolute(folders).map((folder) => path.join(folder, path.sep));
  return prefixes.flatMap((prefix) => inner.map((name) => prefix + name));
}

/** People type passwords into shells and database clients. */
const HISTORIES = `.bash_history .bash_sessions .zsh_history .zhistory .zsh_sessions .histfile .history .sh_history .ash_history
  .psql_history .mysql_history .mariadb_history .sqlite_history .duckdb_history .rediscli_history .valkeycli_history .dbshell
  .mongodb/mongosh .mycli-history .python_history .node_repl_history .irb_history .ipython/profile_default/history.sqlite`;
/** Browser profiles, by their paths in the folder where each system keeps the data of applications. */
const BROWSERS = [
  ...words(`google-chrome google-chrome-beta google-chrome-unstable chromium microsoft-edge BraveSoftware vivaldi opera mozilla
    Google/Chrome Chromium Microsoft/Edge Vivaldi Arc Firefox Mozilla com.operasoftware.Opera`),
  "Google/Chrome Beta",
  "Google/Chrome Canary",
  "Microsoft Edge",
  "Opera Software",
];

export function credentialStores(home: string, agentDir: string, env: Env): string[] {
  const named = `AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG
    AZURE_CONFIG_DIR DOCKER_CONFIG REGISTRY_AUTH_FILE GH_CONFIG_DIR GNUPGHOME NETRC PGPASSFILE HF_TOKEN_PATH HISTFILE
    PSQL_HISTORY MYSQL_HISTFILE`;
  const configs = [`${home}/.config`, env.XDG_CONFIG_HOME];
  const windows = [env.APPDATA ?? `${home}/AppData/Roaming`, env.LOCALAPPDATA ?? `${home}/AppData/Local`];
  return [
    ...under([agentDir, `${home}/.pi/agent`], "auth.json oauth.json mcp-auth.json belay"),
    ...under(
      [home],
      `.ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .git-credential-cache .pypirc .pgpass .my.cnf
      .vault-token .password-store .s3cfg .boto .gem/credentials .terraform.d/credentials.tfrc.json .composer/auth.json
      .pulumi/credentials.json .fly/config.yml .huggingface/token .cache/huggingface/token .cache/huggingface/stored_tokens
      .cache/git/credential .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json
      _netrc .terraformrc .kaggle .databrickscfg .mylogin.cnf
      .sentryclirc .wrangler/config .mozilla .librewolf .thunderbird snap/firefox snap/chromium
      .var/app/org.mozilla.firefox .var/app/com.google.Chrome .var/app/org.chromium.Chromium .var/app/com.brave.Browser
      Library/Keychains Library/Cookies Library/Safari Library/Containers/com.apple.Safari ${HISTORIES}`,
    ),
    ...under([...configs, ...windows, `${home}/Library/Application Support`], BROWSERS),
    ...under(
      [`${home}/.local/share`, env.XDG_DATA_HOME],
      `keyrings kwalletd opencode/auth.json com.vercel.cli uv/credentials fish/fish_history atuin
        powershell/PSReadLine`,
    ),
    ...under(windows, [
      ...words(`Microsoft/Credentials Microsoft/Protect Microsoft/Vault Microsoft/Windows/PowerShell/PSReadLine gcloud gnupg
        postgresql rclone`),
      "GitHub CLI",
    ]),
    ...under(
      configs,
      `gcloud gh hub glab-cli github-copilot git/credentials containers/auth.json composer/auth.json doctl op rclone
        pypoetry/auth.toml helm/registry sops/age netlify .wrangler/config configstore/firebase-tools.json hcloud stripe
        zsh/.zsh_history nushell/history.txt nushell/history.sqlite3 pgcli/history`,
    ),
    // A history is switched off by naming a device.
    ...absolute(words(named).map((name) => (env[name]?.startsWith("/dev/") ? undefined : env[name]))),
    ...absolute(env.KUBECONFIG?.split(path.delimiter) ?? []),
    ...under(["/etc"], "shadow gshadow ssl/private"),
    ...under(["/run"], "secrets credentials"),
    ...under(["/Library/Keychains"], "System.keychain"),
  ];
}

/** Files of ordinary settings, such as a registry's address, that may hold a login as well. */
export function mixedSettings(home: string, agentDir: string, env: Env): string[] {
  return absolute([
    npmSettings(home, env),
    ...under(
      [home],
      `.yarnrc .yarnrc.yml .bunfig.toml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .m2/settings.xml
      .gradle/gradle.properties .bundle/config .nuget/NuGet/NuGet.Config`,
    ),
    // Cargo stops if it cannot open these, even when it has a token from a variable.
    ...under([env.CARGO_HOME ?? `${home}/.cargo`], "credentials credentials.toml"),
    ...under([agentDir], "models.json mcp.json"),
  ]);
}

export function npmSettings(home: string, env: Env): string {
  return env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? `${home}/.npmrc`;
}

/** Sockets, and folders of them, through which a program outside would act for a command. */
export function controlSockets(env: Env): string[] {
  const uid = process.getuid?.();
  const named = `DOCKER_HOST CONTAINER_HOST DBUS_SESSION_BUS_ADDRESS DBUS_SYSTEM_BUS_ADDRESS TMUX SSH_AUTH_SOCK NVIM
    VSCODE_IPC_HOOK_CLI VSCODE_GIT_IPC_HANDLE KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET SWAYSOCK I3SOCK WSL_INTEROP`;
  return absolute([
    ...under(
      ["/run"],
      `docker.sock docker containerd podman dbus systemd/private screen snapd.socket libvirt WSL user/${uid}`,
    ),
    "/var/run/docker.sock",
    "/tmp/.X11-unix",
    `${env.TMUX_TMPDIR ?? "/tmp"}/tmux-${uid}`,
    env.XDG_RUNTIME_DIR,
    ...words(named).map((name) => /^(?:unix:(?:\/\/|path=)?)?(\/[^,;]+)/.exec(env[name] ?? "")?.[1]),
  ]);
}

/** User lookup, logging, databases and the Nix store, which ordinary work needs. A name service would carry data out. */
export const SERVICE_SOCKET = /\/(?:systemd\/(?:journal|userdb)|sss|nix)\/|\.s\.PGSQL\.|mysql|mariadb|redis/;

/** The Unix sockets that are listening now, on Linux. An abstract name starts with "@". */
export function listeningSockets(): string[] {
  if (!fs.existsSync("/proc/net/unix")) return [];
  const rows = fs.readFileSync("/proc/net/unix", "utf8").matchAll(/^\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ ([/@].*)$/gm);
  return [...rows].map(([, name = ""]) => name);
}

/** Computing on a graphics card is ordinary work. */
export function graphicsDevices(): string[] {
  return entriesIn("/dev").flatMap(({ name }) => (/^(?:dri|kfd|dxg|nvidia.*)$/.test(name) ? [`/dev/${name}`] : []));
}
