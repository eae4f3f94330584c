import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import { formatDuration } from '../../src/protocol/text';
import type { Item } from '../../src/protocol/view/chat';
import { Button, Icon } from '../common/controls';
import { act } from './actions';
import { CardView } from './card';
import { ChangesBar, EvidenceList } from './changes';
import { Fold } from './fold';
import { Answer, Message, type Owner } from './message';
import { ToolRow } from './tool-row';
import { describeOutcome } from './words';

function Aside({ item, title }: { item: { kind: string; key: string; detail?: string }; title: string }): VNode {
  return (
    <div class={`aside ${item.kind}`} data-testid={item.kind}>
      <Fold name={item.key} open={item.detail !== undefined}>
        <span class="clip">{title}</span>
      </Fold>
      {item.detail !== undefined && <div class="prose muted quoted">{item.detail.trim()}</div>}
    </div>
  );
}

function Ending({
  item: { outcome, error, canRetry },
  agent,
}: {
  item: Extract<Item, { kind: 'ending' }>;
  agent: string;
}): VNode {
  const retry = (): void => act({ type: 'retry', agent });
  if (outcome === 'stopped') {
    return (
      <div class="line muted" data-testid="ending" data-outcome={outcome}>
        <Icon name="circle-slash" />
        {describeOutcome(outcome)}
        {canRetry && (
          <button class="link" onClick={retry}>
            {l10n.t('Continue')}
          </button>
        )}
      </div>
    );
  }
  return (
    <div class="banner error" data-testid="ending" data-outcome={outcome}>
      <Icon name="error" />
      <span class="grow prose">{describeOutcome(outcome, error)}</span>
      {canRetry && <Button onClick={retry}>{outcome === 'cut-off' ? l10n.t('Continue') : l10n.t('Retry')}</Button>}
    </div>
  );
}

export function ItemView({ item, owner }: { item: Item; owner: Owner }): VNode {
  switch (item.kind) {
    case 'message':
      return <Message item={item} owner={owner} />;
    case 'text':
      return <Answer seq={item.seq} text={item.text} owner={owner} />;
    case 'tool':
      return <ToolRow item={item} />;
    case 'card':
      return <CardView card={item} />;
    case 'thought': {
      const over = item.ms === undefined ? l10n.t('Thought') : l10n.t('Thought for {0}', formatDuration(Math.max(1000, item.ms)));
      return <Aside item={item} title={item.live ? l10n.t('Thinking…') : over} />;
    }
    case 'notices': {
      const one = item.child === undefined ? item.first : l10n.t('Result from {0}', item.child);
      return <Aside item={item} title={item.results > 1 ? l10n.t('Received {0} results', item.results) : one} />;
    }
    case 'compacted':
      return item.summarised ? (
        <Aside item={item} title={l10n.t('Context compacted: earlier messages were summarised')} />
      ) : (
        <div class="aside compacted line muted" data-testid="compacted">
          <Icon name="fold" />
          <span class="clip">{l10n.t('Context compacted: old tool output was dropped')}</span>
        </div>
      );
    case 'ending':
      return <Ending item={item} agent={owner.agent} />;
    case 'evidence':
      return <EvidenceList evidence={item.evidence} note={item.note} />;
    case 'changes':
      return <ChangesBar changes={item.changes} />;
  }
}
