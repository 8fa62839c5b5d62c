// Compacts with a prompt of your own. Returning nothing leaves the job to Belay.
import { type ExtensionAPI, textOf } from "belay-agent/extensions";
import { convertToLlm, serializeConversation } from "belay-agent/history";

const TASK = "Write a hand-over note for this work: what was asked, what was decided and why, and what is left.";

export default function (pi: ExtensionAPI): void {
  pi.on("session_before_compact", async ({ preparation, signal }, { model, modelRegistry }) => {
    if (!model) return;
    const {
      messagesToSummarize,
      turnPrefixMessages,
      previousSummary = "",
      firstKeptEntryId,
      tokensBefore,
    } = preparation;
    const transcript = serializeConversation(convertToLlm([...messagesToSummarize, ...turnPrefixMessages]));
    const request = { role: "user", content: `${previousSummary}\n\n${transcript}`, timestamp: Date.now() } as const;
    const reply = await modelRegistry.complete(model, { systemPrompt: TASK, messages: [request] }, { signal });
    if (reply.stopReason !== "stop") return;
    return { compaction: { summary: textOf(reply.content), firstKeptEntryId, tokensBefore, usage: reply.usage } };
  });
}
