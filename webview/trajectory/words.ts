import * as l10n from '@vscode/l10n';
import { formatDuration } from '../../src/protocol/text';
import type { Span } from '../../src/protocol/view/trajectory';

export function kindName(kind: Span['kind']): string {
  return {
    model: l10n.t('Model'),
    tool: l10n.t('Tool'),
    open: l10n.t('Waiting'),
    delegation: l10n.t('Delegation'),
    user: l10n.t('Waiting for you'),
    spawn: l10n.t('Spawn'),
    message: l10n.t('Message'),
    notice: l10n.t('Notice'),
  }[kind];
}

/** Finer than the chat's, since most tool calls take less than a second. */
export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 10_000 ? `${Number((ms / 1000).toFixed(1))} s` : formatDuration(ms);
}
