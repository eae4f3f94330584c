import { signal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { Status } from '../../src/protocol/tree';
import type { Clock } from '../../src/protocol/view/chat';
import { statusName } from '../../src/protocol/view/words';
import { Icon } from './controls';
import { hostTime } from './host';

const tick = signal(0);
setInterval(() => tick.value++, 1000);

/** The host's time. A component that asks is drawn again every second. */
export function now(): number {
  void tick.value;
  return hostTime();
}

export function elapsed({ elapsedMs, since }: Clock): number {
  return elapsedMs + (since === undefined ? 0 : Math.max(0, now() - since));
}

const ICONS: Record<Status, string> = {
  running: 'loading',
  waiting: 'bell-dot',
  idle: 'circle-large-outline',
  done: 'check',
  stopped: 'circle-slash',
  failed: 'error',
};

export function StatusIcon({ status }: { status: Status }): VNode {
  return <Icon name={ICONS[status]} tone={status} label={statusName(l10n, status)} />;
}
