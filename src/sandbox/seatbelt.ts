import fs from "node:fs";
import { destinationOf } from "../base/paths.ts";
import type { Owner } from "../processes/owner.ts";
import { type Mechanism, proven, standInVariables, type Wrapper } from "./mechanism.ts";
import type { Policy, Rule } from "./policy.ts";
import { seatbeltArguments } from "./seatbelt-profile.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

export function openSeatbelt(policy: Policy, rules: Rule[], owner: Owner): Promise<Mechanism> {
  // Other programs keep sockets in the temporary folders, so commands keep theirs apart. A socket's path must be short.
  const temporary = destinationOf(fs.mkdtempSync("/tmp/belay-"));
  const options = {
    network: policy.network && !policy.isGated,
    socketFolders: [temporary, ...(policy.root === policy.home ? [] : [policy.root])],
  };
  const wrapperFor = (current: Rule[]): Wrapper => {
    const standIns = standInVariables(current, policy);
    const all = [...current, ...Object.values(standIns).map((path): Rule => ({ path, access: "read" }))];
    return async (launch) => ({
      ...launch,
      argv: [
        SANDBOX_EXEC,
        ...seatbeltArguments(all, { ...options, closedPorts: launch.closedPorts }),
        "--",
        ...launch.argv,
      ],
      env: { ...launch.env, TMPDIR: temporary, ...standIns },
    });
  };
  // What commands left in the temporary folder stays there, as it would anywhere.
  const close = (): void => fs.rmdir(temporary, () => {});
  const limits = [
    "This mechanism has never been tested on a Mac.",
    "A command cannot signal what an earlier one started.",
  ];
  return proven(owner, { name: "seatbelt", limits, wrapperFor, close }, rules);
}
