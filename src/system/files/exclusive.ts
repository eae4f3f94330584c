const queues = new Map<string, Promise<unknown>>();

/** Runs `work` when earlier work on any of these paths has ended. All are claimed at once, so two callers cannot deadlock. */
export function exclusively<T>(paths: readonly string[], work: () => Promise<T>): Promise<T> {
  const done = Promise.all(paths.map((path) => queues.get(path))).then(work);
  const release = (): void => {
    for (const path of paths) if (queues.get(path) === turn) queues.delete(path);
  };
  const turn: Promise<void> = done.then(release, release);
  for (const path of paths) queues.set(path, turn);
  return done;
}
