import type * as vscode from 'vscode';
import type { Target } from '../session';

/** What menus in package.json test for in `viewItem`. */
export type Flag =
  | 'agent'
  | 'job'
  | 'forkable'
  | 'interruptible'
  | 'holding'
  | 'stoppable'
  | 'killable'
  | 'movable'
  | 'resumable'
  | 'sendable'
  | 'changed'
  | 'undoable'
  | 'undone'
  | 'kept';

/** All that is drawn of a row. The row is drawn again only when this changes. */
export interface Look {
  label: string;
  description?: string;
  /** For screen readers, which cannot see the icon. */
  state?: string;
  icon?: [icon: string, colour?: string];
  file?: string;
  flags?: (Flag | false | undefined)[];
  collapsed?: boolean;
  command?: Pick<vscode.Command, 'command' | 'arguments'>;
}

/**
 * VS Code rebuilds a refreshed row's buttons and those of every row below it, and a click that spans the rebuild is lost.
 * So a row with buttons or children changes only with its state, and whatever ticks goes in a line of its own beneath it.
 */
export interface Row {
  /** VS Code heeds `collapsed` only for an id that it has not seen, so a row takes a new one to fold or unfold. */
  id: string;
  target: Target;
  look: Look;
  children?(): Row[];
  tooltip?(): string;
}
