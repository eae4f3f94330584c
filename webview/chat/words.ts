// What an agent is doing, and how it ended.
import * as l10n from '@vscode/l10n';
import type { Outcome } from '../../src/protocol/events';
import type { AgentRow } from '../../src/protocol/view/chat';
import { noteText } from '../../src/protocol/view/words';
import { now } from '../common/status';

export function describeOutcome(outcome: Outcome, error?: string): string {
  return {
    done: '',
    stopped: l10n.t('Stopped'),
    failed: error ?? l10n.t('Failed'),
    'cut-off': l10n.t("Cut off at the model's output limit"),
    empty: l10n.t('Ended without an answer'),
  }[outcome];
}

export function describeNote({ note, until }: AgentRow): string | undefined {
  return note && noteText(l10n, note, until === undefined ? 0 : until - now());
}

/** What it is doing now, or else how it ended if that was not well. */
export function doing(row: AgentRow): string {
  if (row.phase === 'approval') return l10n.t('needs approval');
  if (row.phase === 'question') return l10n.t('needs an answer');
  if (!row.busy) return row.status === 'stopped' ? describeOutcome('stopped') : describeOutcome(row.outcome ?? 'done', row.error);
  if (row.status === 'idle') return l10n.t('waiting for its subagents');
  return describeNote(row) ?? row.tool ?? (row.phase === 'writing' ? l10n.t('writing') : l10n.t('thinking'));
}
