// Rows that stand for many: phases, pages and earlier work.
import * as vscode from 'vscode';
import type { Status } from '../../protocol/tree';
import { STATUS_ICONS, statusLabel } from '../labels';
import type { Look, Row } from './row';

/** Longer lists are split, so that a new agent makes VS Code fetch one page again and not a thousand rows. */
const PAGE = 50;

export const stateLook = (status: Status): Pick<Look, 'icon' | 'state'> => ({
  icon: STATUS_ICONS[status],
  state: statusLabel(status),
});

/** A row that is made only if its page is open. */
export interface Entry {
  status: Status;
  row(): Row;
}

export const isOver = ({ status }: Entry): boolean => status !== 'running' && status !== 'waiting';

export function countDone(entries: Entry[]): string {
  return vscode.l10n.t('{0} of {1} done', entries.filter(({ status }) => status === 'done').length, entries.length);
}

export function group(id: string, label: string, entries: Entry[], children: () => Row[], collapsed: boolean): Row {
  const urgency = ['waiting', 'running', 'failed', 'stopped'] as const;
  const status = urgency.find((wanted) => entries.some((entry) => entry.status === wanted)) ?? 'done';
  const description = entries.every(isOver) ? countDone(entries) : undefined;
  return { id: `${id}@${collapsed}`, target: {}, look: { label, description, collapsed, ...stateLook(status) }, children };
}

export function paged(id: string, entries: Entry[]): Row[] {
  if (entries.length <= PAGE) return entries.map(({ row }) => row());
  const open = Math.floor(entries.findIndex((entry) => !isOver(entry)) / PAGE);
  return Array.from({ length: Math.ceil(entries.length / PAGE) }, (_, page) => {
    const members = entries.slice(page * PAGE, (page + 1) * PAGE);
    const label = `${page * PAGE + 1}–${page * PAGE + members.length}`;
    return group(`${id}/page${page}`, label, members, () => paged(id, members), page !== open);
  });
}
