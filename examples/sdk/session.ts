// A whole session, as the command runs one, with a tool of your own. Leave out the scripted model to use the user's.
import { type AgentTool, createAgentSession, SessionManager, scriptedModel, textResult } from "belay-agent";

const parameters = { type: "object", properties: { city: { type: "string" } }, required: ["city"] } as const;
const weather: AgentTool<typeof parameters> = {
  name: "weather",
  description: "Today's weather in a city",
  parameters,
  execute: async (_id, { city }) => textResult(`Rain in ${city}`),
};

const { model, stream } = scriptedModel([
  { calls: [{ name: "weather", arguments: { city: "Bergen" } }] },
  "Take a coat.",
]);
const { session } = await createAgentSession({
  model,
  stream,
  customTools: [weather],
  sessionManager: SessionManager.inMemory(),
});
try {
  session.subscribe((event) => event.type === "tool_execution_start" && console.log(event.toolName, event.args));
  console.log(await session.prompt("What should I wear in Bergen?"));
} finally {
  await session.close();
}
