import { UserError } from "../../base/errors.ts";

export interface Target {
  /** `host` or `user@host`, as ssh takes it. */
  host: string;
  /** Absolute, or relative to the remote home folder. */
  folder: string;
}

/** Narrow on purpose: ssh puts both names into the shell commands of its configuration, such as ProxyCommand. */
const TARGET = /^(\w[\w.@-]*@)?(?:(\w[\w.-]*)|\[([\da-f:.]+)\])(?::(.*))?$/is;

export function parseTarget(text: string): Target {
  const [, user = "", name, address, folder = ""] = TARGET.exec(text) ?? [];
  if (!name && !address) {
    throw new UserError(
      `--ssh cannot be "${text}". It takes host:folder or user@host:folder; set a port in ~/.ssh/config.`,
    );
  }
  return { host: user + (name ?? address), folder: folder.replace(/^~(?:\/+|$)/, "") || "." };
}
