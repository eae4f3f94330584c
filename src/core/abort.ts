/** The reason of an abort that the user or an agent asked for. */
export class Stopped extends Error {
  constructor(readonly by: string) {
    super(`Stopped by ${by === 'user' ? 'the user' : by}.`);
  }
}

export function stoppedBy(signal: AbortSignal): string {
  return signal.reason instanceof Stopped ? signal.reason.by : 'user';
}

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls back once the signal has aborted, at once if it already has, and returns the undo.
 * One native listener serves them all, since an EventTarget scans its list on every change.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) {
    listener();
    return () => undefined;
  }
  const known = listeners.get(signal);
  const set = known ?? new Set();
  if (!known) {
    listeners.set(signal, set);
    signal.addEventListener('abort', () => set.forEach((each) => each()), { once: true });
  }
  set.add(listener);
  return () => void set.delete(listener);
}

/** The promise, unless the signal aborts first. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const undo = onAbort(signal, () => reject(signal.reason as Error));
    promise.then(resolve, reject).finally(undo);
  });
}

export async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await abortable(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}

export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}
