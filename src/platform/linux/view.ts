// A path may mean another file to a confined process than to this one: it has its own /proc, and may have its own
// root and mounts, as a nested sandbox does.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import koffi from "koffi";
import { isWithin } from "../../base/paths.ts";
import { statsAt } from "../../base/stats.ts";
import { decodeWithStrays, linkTarget } from "../../base/stray-bytes.ts";
import { libc } from "./libc.ts";

const [OPENAT2, AT_CWD] = [437, -100];
/** O_PATH and O_CLOEXEC, no mode, and RESOLVE_NO_SYMLINKS. */
const HOW = new BigUint64Array([0o12000000n, 0n, 4n]);
const MAX_LINKS = 40;
const MAX_KEPT_VIEWS = 1000;

interface Mount {
  point: string;
  /** Where this process has the same files. Absent if it has them nowhere. */
  here?: string;
}

/** By thread, and by namespace and root. */
const views = new Map<number | string, View>();

/** Call it whenever a process changes its root or its mounts. */
export const forgetViews = (): void => views.clear();

export function viewOf(thread: number): View {
  const known = views.get(thread);
  if (known) return known;
  if (views.size > MAX_KEPT_VIEWS) forgetViews();
  const root = linkTarget(`/proc/${thread}/root`).replace(/^\/$/, "");
  const key = fs.readlinkSync(`/proc/${thread}/ns/mnt`) + root;
  const view = views.get(key) ?? new View(thread, root);
  views.set(key, view).set(thread, view);
  return view;
}

/** The file system as some processes see it. Inside, paths are as /proc gives them, so they begin with the root. */
export class View {
  /** Empty unless they have changed it. */
  readonly #root: string;
  /** The one on top comes first. */
  readonly #mounts: Mount[];

  constructor(thread: number, root: string) {
    const ours = mountsOf("self");
    this.#root = root;
    this.#mounts = mountsOf(thread)
      .map(({ device, source, point }): Mount => {
        const places = ours.flatMap((own) =>
          own.device === device && isWithin(source, own.source) ? moved(source, own.source, own.point) : [],
        );
        const inside = path.resolve(root + point);
        return { point: inside, here: places.includes(inside) ? inside : places.at(-1) };
      })
      .sort((a, b) => a.point.length - b.point.length)
      .reverse();
  }

  /** Whether an absolute name means here what it means to them, as far as that can be told without following links. */
  shares(name: string): boolean {
    const mount = this.#root === "" && !/\/\/|\/\.\.?\//.test(name) ? this.#mountOver(name) : undefined;
    return mount !== undefined && mount.here === mount.point;
  }

  /**
   * The real path here of what a thread names, from the descriptor `folder` or AT_CWD. What is missing is taken as
   * written, since another thread may be making it. The result is not absolute for what has no path, such as a pipe.
   */
  locate(thread: number, name: string, folder: number, followsLast: boolean): string {
    const isAbsolute = name.startsWith("/");
    const start = isAbsolute ? this.#root : linkTarget(`/proc/${thread}/${folder === AT_CWD ? "cwd" : `fd/${folder}`}`);
    if (!isAbsolute && !start.startsWith("/")) return start;
    const file = isAbsolute ? name : `${start}/${name.replace(/^\.\//, "")}`;
    if (file === "/dev/null") return file;
    if (this.shares(file) && file.isWellFormed() && hasNoLinks(file)) return path.resolve(file);
    const real = this.#walk(thread, start, name, followsLast);
    const { point = "", here } = this.#mountOver(real) ?? {};
    return here === undefined ? real : moved(real, point, here);
  }

  #mountOver(file: string): Mount | undefined {
    return this.#mounts.find(({ point }) => isWithin(file, point));
  }

  /** Follows links name by name, as the kernel would for the thread. */
  #walk(thread: number, start: string, name: string, followsLast: boolean): string {
    const proc = `${this.#root}/proc`;
    const names = namesOn(name);
    let real = start || "/";
    for (let links = 0, next = names.shift(); next !== undefined; next = names.shift()) {
      if (next === ".." && real === this.#root) continue;
      const place = path.join(real, real === proc && /^(?:thread-)?self$/.test(next) ? ownIdOf(thread) : next);
      const seen = isWithin(place, this.#root || "/") ? `/proc/${thread}/root${place.slice(this.#root.length)}` : place;
      const mayFollow = next !== ".." && (followsLast || names.length > 0) && links < MAX_LINKS;
      if (mayFollow && statsAt(seen)?.isSymbolicLink()) {
        const target = linkTarget(seen);
        const isFromProc = isWithin(place, proc);
        if (isFromProc && !target.startsWith("/")) return target;
        if (target.startsWith("/")) real = (!isFromProc && this.#root) || "/";
        names.unshift(...namesOn(target));
        links++;
      } else real = place;
    }
    return real;
  }
}

const namesOn = (file: string): string[] => file.split("/").filter((name) => name !== "" && name !== ".");

/** Where `file` is if the folder `from` above it is at `to`. */
const moved = (file: string, from: string, to: string): string => path.resolve(`${to}/${file.slice(from.length)}`);

/** The number by which a thread knows itself. */
const ownIdOf = (thread: number): string =>
  /^NSpid:.*\b(\d+)$/m.exec(fs.readFileSync(`/proc/${thread}/status`, "latin1"))?.[1] ?? String(thread);

/** `source` is the path of what is mounted, on its own device. */
function mountsOf(thread: number | "self"): Record<"device" | "source" | "point", string>[] {
  const plain = (text: string): string =>
    text.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  const lines = decodeWithStrays(fs.readFileSync(`/proc/${thread}/mountinfo`)).matchAll(
    /^\d+ \d+ (\S+) ([^ ]+) ([^ ]+)/gm,
  );
  return Array.from(lines, ([, device = "", source = "", point = ""]) => ({
    device,
    source: plain(source),
    point: plain(point),
  }));
}

/** Whether a path, as far as it exists, passes no symbolic link. It takes one look-up, where a walk takes one a name. */
function hasNoLinks(file: string): boolean {
  const fd = libc.openat2(OPENAT2, AT_CWD, file, HOW, HOW.byteLength);
  if (fd < 0) return koffi.errno() === os.constants.errno.ENOENT;
  libc.close(fd);
  return true;
}
