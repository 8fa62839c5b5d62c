import { expect, test } from "vitest";
import { problemsOf } from "../../base/schema.ts";
import { KEYBINDINGS, keybindingsSchema } from "./actions.ts";
import { KeybindingsManager } from "./keybindings.ts";

test("user bindings replace the defaults, in any letter case", () => {
  const keys = new KeybindingsManager(KEYBINDINGS, { $schema: "x", "App.Exit": "Ctrl+Q", "app.suspend": [] });
  expect([keys.matches("\x11", "app.exit"), keys.matches("\x04", "app.exit")]).toEqual([true, false]);
  expect(keys.getKeys("app.suspend")).toEqual([]);
  expect(keys.getProblems()).toEqual([]);
});

test("mistakes are reported with a suggestion, and leave the defaults", () => {
  const keys = new KeybindingsManager(KEYBINDINGS, {
    "app.exot": "f1",
    yank: "f2",
    "app.clear": "ctlr+x",
    "app.exit": 4,
  });
  expect(keys.getProblems()).toEqual([
    '"app.exot" is not an action. Did you mean "app.exit"?',
    '"yank" is not an action. Did you mean "tui.editor.yank"?',
    '"app.clear": "ctlr+x" is not a key. Did you mean "ctrl"?',
    '"app.exit": 4 is not a key. Write it like "ctrl+shift+p", or [] for none.',
  ]);
  expect(keys.getKeys("app.clear")).toEqual(["ctrl+c"]);
});

test("a key given to two actions is a conflict", () => {
  const keys = new KeybindingsManager(KEYBINDINGS, { "app.exit": "alt+ctrl+x", "app.clear": ["ctrl+alt+x"] });
  expect(keys.getConflicts()).toEqual([{ key: "ctrl+alt+x", keybindings: ["app.exit", "app.clear"] }]);
});

test("the schema accepts the defaults and rejects a number", () => {
  expect(problemsOf(keybindingsSchema(), new KeybindingsManager().getResolvedBindings())).toEqual([]);
  expect(problemsOf(keybindingsSchema(), { "app.exit": 4 })).not.toEqual([]);
});
