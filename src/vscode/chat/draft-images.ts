import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type ComposerDraft, draftImages } from '../../protocol/view/messages';

type Images = ComposerDraft['images'];

/** Keeps the images of unsent messages over a reload. The rest of a draft is saved at every key press, and they are too large for that. */
export class DraftImages {
  /** A late write must not bring back the images of a message that was sent. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(private readonly folder: string) {}

  save(draft: string, images: Images): Promise<void> {
    return this.#inTurn(draft, async (path) => {
      if (images.length === 0) return rm(path, { force: true });
      await mkdir(this.folder, { recursive: true });
      await writeFile(path, JSON.stringify(images), { mode: 0o600 });
    });
  }

  load(draft: string): Promise<Images> {
    return this.#inTurn(draft, async (path) => draftImages.parse(JSON.parse(await readFile(path, 'utf8')))).catch(() => []);
  }

  #inTurn<T>(draft: string, work: (path: string) => Promise<T>): Promise<T> {
    const done = this.#last.then(() => work(join(this.folder, `${encodeURIComponent(draft)}.json`)));
    this.#last = done.catch(() => undefined);
    return done;
  }
}
