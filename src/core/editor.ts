/** What file tools need from an editor. Paths are absolute. */
export interface Editor {
  /** The text of a document that has unsaved changes. */
  unsavedText(path: string): string | undefined;
}
