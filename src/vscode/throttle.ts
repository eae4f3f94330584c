import type * as vscode from 'vscode';

export interface Throttled extends vscode.Disposable {
  (): void;
}

/** Runs `work` once, `ms` after the first of a burst of calls. */
export function throttle(ms: number, work: () => void): Throttled {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const schedule = (): void => {
    timer ??= setTimeout(() => {
      timer = undefined;
      work();
    }, ms);
  };
  return Object.assign(schedule, { dispose: () => clearTimeout(timer) });
}
