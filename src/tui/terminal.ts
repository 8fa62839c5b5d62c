/** What the screen needs of a terminal. `ProcessTerminal` is the real one; tests use an emulator. */
export interface Terminal {
  /** Takes the terminal over. `onInput` gets one key or one whole paste at a time. */
  start(onInput: (data: string) => void, onResize: () => void): void;
  /** Puts the terminal back as it was found. */
  stop(): void;
  write(data: string): void;
  readonly columns: number;
  readonly rows: number;
}
