/** For a command that someone waits for. In a file of its own, so that naming it does not load the shell. */
export const DEFAULT_TIMEOUT_MS = 120_000;
