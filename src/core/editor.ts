/** Replaces the characters from `start` up to `end`. */
export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

/** What file tools need from an editor. Paths are absolute. Nothing here moves the focus. */
export interface Editor {
  /** The text of a document that has unsaved changes, or that the user is typing in. */
  unsavedText(path: string): string | undefined;
  /**
   * Edits an open document and saves it. `plan` gets the text as it is at that moment, again if the user types in between.
   * Resolves with false when the edit is in the document, but it could not be saved.
   */
  edit(path: string, plan: (text: string) => TextEdit[]): Promise<boolean>;
  /**
   * Call it before a file is changed, and its result afterwards: that waits briefly for errors that the file did not have before.
   * Those that are reported later go to `late`.
   */
  watchErrors(path: string): (late: (errors: string[]) => void) => Promise<string[]>;
}
