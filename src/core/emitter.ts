export class Emitter<T = void> {
  #listeners = new Set<(value: T) => void>();

  /** `failed` hears of a listener that throws, which must not break the others or the emitter's caller. */
  constructor(private readonly failed: (error: unknown) => void) {}

  on(listener: (value: T) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(value: T): void {
    for (const listener of this.#listeners) {
      try {
        listener(value);
      } catch (error) {
        this.failed(error);
      }
    }
  }
}
