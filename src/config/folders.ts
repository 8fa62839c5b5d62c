import os from "node:os";
import path from "node:path";

/** The folder in a project that holds its own configuration. */
export const CONFIG_DIR_NAME = ".pi";

/** An absolute path, with a leading `~` read as the home folder. */
export function resolveUserPath(base: string, file: string): string {
  return path.resolve(
    base,
    file.replace(/^~(?=$|[\\/])/, () => os.homedir()),
  );
}

/** The user's configuration and sessions, shared with pi. */
export function getAgentDir(): string {
  return resolveUserPath(process.cwd(), process.env.PI_CODING_AGENT_DIR || `~/${CONFIG_DIR_NAME}/agent`);
}

/** What only Belay reads: checkpoints, caches, sockets. */
export function stateDirOf(agentDir: string): string {
  return path.join(agentDir, "belay");
}

/** `folder` and each folder above it, nearest first. */
export function ancestorsOf(folder: string): string[] {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestorsOf(parent)];
}
