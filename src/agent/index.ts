export { Agent, type AgentOptions, type AgentState } from "./agent.ts";
export type { AgentEvent } from "./events.ts";
export { agentLoop, type LoopHooks, type Recovery, type Turn } from "./loop.ts";
export { MessageQueue, type QueueMode } from "./queue.ts";
export * from "./tool.ts";
export type { CheckedCall } from "./tool-calls.ts";
