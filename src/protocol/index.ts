export type * from "./changes.ts";
export * from "./commands.ts";
export * from "./events.ts";
export type * from "./handle.ts";
export { reduce } from "./reducer.ts";
export type * from "./results.ts";
export * from "./state.ts";
export type * from "./ui.ts";
