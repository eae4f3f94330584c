export type Dispose = () => void | Promise<void>;

export interface Registrar<T> {
  /** The latest registration of a name hides earlier ones until it is disposed. */
  register(item: T): () => void;
  get(name: string): T | undefined;
  list(): T[];
}

export class Registry<T extends { readonly name: string }> implements Registrar<T> {
  #entries = new Set<{ item: T; owner?: string }>();
  #visible?: Map<string, T>;

  constructor(private readonly changed: () => void) {}

  register(item: T, owner?: string): () => void {
    const entry = { item, owner };
    this.#entries.add(entry);
    this.#change();
    return () => {
      if (this.#entries.delete(entry)) this.#change();
    };
  }

  get(name: string): T | undefined {
    return this.#byName().get(name);
  }

  list(): T[] {
    return [...this.#byName().values()];
  }

  namesOf(owner: string): string[] {
    return [...this.#entries].filter((entry) => entry.owner === owner).map((entry) => entry.item.name);
  }

  #byName(): Map<string, T> {
    return (this.#visible ??= new Map([...this.#entries].map(({ item }) => [item.name, item])));
  }

  #change(): void {
    this.#visible = undefined;
    this.changed();
  }
}
