// A session is a tree. The context is one path through it.
import { SessionManager } from "belay-agent/history";

const history = SessionManager.inMemory();
const say = (content: string): string => history.appendMessage({ role: "user", content, timestamp: Date.now() });

const start = say("Plan a trip.");
say("By train.");
history.branch(start);
say("By boat.");

const context = history
  .buildSessionContext()
  .messages.flatMap((message) => (message.role === "user" ? [message.content] : []));
console.log(`${history.getEntries().length} entries; in context: ${context.join(" ")}`);
