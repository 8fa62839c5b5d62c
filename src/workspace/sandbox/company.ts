import fs from "node:fs";
import path from "node:path";
import { shortId } from "../../base/ids.ts";
import { tryLock, withFileLock } from "../../base/lock.ts";
import { makePrivateFolder } from "../../base/write-file.ts";

/** Runs `tidy` if no other sandbox is open. None opens meanwhile. */
export type Leave = (tidy: () => void) => Promise<void>;

/** Joins the user's open sandboxes, in any process. They mount the same cache folders, so only the last may remove one. */
export async function joinCompany(stateDir: string): Promise<Leave> {
  const seats = path.join(stateDir, "sandboxes");
  makePrivateFolder(seats);
  const isTaken = (file: string): boolean => {
    const seat = tryLock(path.join(seats, path.parse(file).name));
    if ("release" in seat) seat.release();
    return "heldBy" in seat;
  };
  const ours = await withFileLock(seats, () => tryLock(path.join(seats, shortId())));
  return (tidy) =>
    withFileLock(seats, () => {
      if ("release" in ours) ours.release();
      if (!fs.readdirSync(seats).some(isTaken)) tidy();
    });
}
