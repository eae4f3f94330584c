import * as vscode from 'vscode';
import type { Target } from '../session';
import type { Row } from './row';

/** What VS Code holds for a row, and passes to the commands of its buttons. */
export type Element = Target & { id: string };

interface Drawn {
  element: Element;
  row: Row;
  children: Row[];
  /** What VS Code was last given. */
  signature: string;
  /** Whether VS Code has asked for the children. */
  opened: boolean;
}

const idsOf = (rows: Row[]): string => rows.map(({ id }) => id).join();

/** Shows rows in a native tree, and refreshes only those that have changed. */
export class RowProvider implements vscode.TreeDataProvider<Element> {
  readonly #changed = new vscode.EventEmitter<Element[] | undefined>();
  readonly onDidChangeTreeData = this.#changed.event;
  #drawn = new Map<string, Drawn>();
  #roots: Row[] = [];

  constructor(private readonly rootRows: () => Promise<Row[]>) {}

  async getChildren(element?: Element): Promise<Element[]> {
    if (!element) this.#roots = await this.rootRows();
    const parent = element && this.#drawn.get(element.id);
    if (parent) parent.opened = true;
    return (element ? (parent?.children ?? []) : this.#roots).map((row) => this.#draw(row, this.#drawn).element);
  }

  getTreeItem({ id }: Element): vscode.TreeItem {
    const drawn = this.#drawn.get(id);
    if (!drawn) return { id, label: '' };
    const { label, description, state, icon, file, flags, collapsed, command } = drawn.row.look;
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const spoken = [label, !description?.startsWith(state ?? '') && state, description].filter(Boolean).join(', ');
    return {
      id,
      label,
      description,
      collapsibleState: drawn.children.length === 0 ? None : collapsed ? Collapsed : Expanded,
      iconPath: icon && new vscode.ThemeIcon(icon[0], icon[1] ? new vscode.ThemeColor(icon[1]) : undefined),
      ...(file && { resourceUri: vscode.Uri.file(file), iconPath: vscode.ThemeIcon.File }),
      contextValue: flags?.filter(Boolean).join(' '),
      command: command && { title: label, ...command },
      accessibilityInformation: { label: state && !description ? `${label}, ${state}` : spoken },
    };
  }

  resolveTreeItem(item: vscode.TreeItem, { id }: Element): vscode.TreeItem {
    return { ...item, tooltip: this.#drawn.get(id)?.row.tooltip?.() };
  }

  async update(): Promise<void> {
    const roots = await this.rootRows();
    const next = new Map<string, Drawn>();
    const stale: Element[] = [];
    const visit = (row: Row, refreshing: boolean): void => {
      const before = this.#drawn.get(row.id);
      if (!before) return;
      const { signature: drawnAs } = before;
      const { element, signature, opened, children } = this.#draw(row, next);
      // Refreshing a row takes in all that is below it.
      if (signature !== drawnAs && !refreshing) stale.push(element);
      if (opened) for (const child of children) visit(child, refreshing || signature !== drawnAs);
    };
    const rootsChanged = idsOf(roots) !== idsOf(this.#roots);
    for (const row of roots) visit(row, rootsChanged);
    this.#drawn = next;
    this.#roots = roots;
    if (rootsChanged || stale.length > 0) this.#changed.fire(rootsChanged ? undefined : stale);
  }

  /** An element keeps its identity, by which VS Code knows it. */
  #draw(row: Row, into: Map<string, Drawn>): Drawn {
    const before = this.#drawn.get(row.id);
    const children = before?.row === row ? before.children : (row.children?.() ?? []);
    const drawn = {
      element: Object.assign(before?.element ?? { id: row.id }, row.target),
      row,
      children,
      signature: JSON.stringify(row.look) + idsOf(children),
      opened: before?.opened ?? false,
    };
    into.set(row.id, drawn);
    return drawn;
  }
}
