// A front end in a few lines. It would work unchanged on a handle from belay-agent/remote.
import { createAgentSession, SessionManager, scriptedModel } from "belay-agent";
import { reduce, type SessionHandle } from "belay-agent/protocol";

async function ask(handle: SessionHandle, message: string): Promise<void> {
  const { snapshot, events } = await handle.watch();
  let state = snapshot;
  await handle.send({ type: "prompt", message });
  for await (const { event } of events) {
    state = reduce(state, event);
    if (event.type === "agent_settled") break;
  }
  console.log(`${state.phase}, ${state.messages.length} messages`);
}

const { session } = await createAgentSession({
  ...scriptedModel(["Hello."]),
  sessionManager: SessionManager.inMemory(),
});
await ask(session, "Say hello.");
await session.close();
