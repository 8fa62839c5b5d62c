import fs from "node:fs";
import path from "node:path";
import { parse } from "yaml";

export interface Task {
  name: string;
  prompt: string;
  /** The project as the agent finds it. */
  files: Record<string, string>;
  /** JavaScript that throws unless the task is solved. It runs in the project, and is never stored there. */
  check: string;
  /** A shell script that solves the task. Only the tests run it. */
  solution: string;
}

export function loadTasks(): Task[] {
  const text = fs.readFileSync(new URL("tasks.yaml", import.meta.url), "utf8");
  return Object.entries<Omit<Task, "name">>(parse(text)).map(([name, task]) => ({ name, ...task }));
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }
}
