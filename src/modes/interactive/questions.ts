import type { App } from "./app.ts";

/** A question waits for a pause this long, so that a key meant for the draft cannot answer it. */
const TYPING_PAUSE_MS = 800;

/** Keeps the session's oldest open question on screen, until it is answered here or elsewhere. */
export class Questions {
  readonly #app: App;
  #shown: { id: string; closer: AbortController } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(app: App) {
    this.#app = app;
  }

  sync(): void {
    const app = this.#app;
    const question = app.state.questions[0];
    if (question?.id === this.#shown?.id) return;
    this.#shown?.closer.abort();
    this.#shown = undefined;
    clearTimeout(this.#timer);
    if (!question) return;

    const isUnbidden = "toolCallId" in question || app.composer.editor.getText() !== "";
    const wait = isUnbidden ? app.composer.changedAt + TYPING_PAUSE_MS - Date.now() : 0;
    if (wait > 0) {
      this.#timer = setTimeout(() => this.sync(), wait).unref();
      return;
    }
    const closer = new AbortController();
    this.#shown = { id: question.id, closer };
    if (app.state.phase !== "idle") app.notify(question.title);
    app.attempt(async () => {
      const { ask } = await import("./screens/dialog.ts");
      const answer = await ask(app, question, closer.signal);
      if (!closer.signal.aborted) await app.send({ type: "extension_ui_response", id: question.id, ...answer });
    });
  }
}
