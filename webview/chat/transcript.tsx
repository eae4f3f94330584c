import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { ChatView } from '../../src/protocol/view/chat';
import { Icon, IconButton, Memo } from '../common/controls';
import { act } from './actions';
import { Outputs } from './agent-row';
import { ItemView } from './item';
import { following, jumpToLatest, useScrolling } from './scrolling';
import './transcript.css';
import { Intro, Welcome } from './welcome';
import { describeNote } from './words';

/** Says that the agent is at work whenever nothing else on screen does. */
function Working({ view: { agent, later } }: { view: ChatView }): VNode | null {
  const note = describeNote(agent);
  if (later || agent.status !== 'running' || (!note && (agent.tool ?? agent.phase))) return null;
  return (
    <div class="item line muted" data-testid="working">
      <Icon name="loading" tone="running" />
      {note ?? l10n.t('Working…')}
    </div>
  );
}

export function Transcript({ view }: { view: ChatView }): VNode {
  const { items, agent, native, model, earlier, later } = view;
  const scroller = useScrolling(view);
  const owner = { agent: agent.key, native };
  const empty = items.length === 0 && !agent.busy;
  return (
    <div class="transcript">
      <div class="scroller" ref={scroller} role="log" aria-live="off" aria-label={l10n.t('Transcript')} tabIndex={0}>
        <div class="items">
          {earlier && (
            <button class="link small pager" onClick={() => act({ type: 'page', to: 'earlier' })}>
              {l10n.t('Show earlier messages')}
            </button>
          )}
          {items.map((item) => (
            <Memo key={item.key} on={[item, native]}>
              <div class={`item ${item.kind}-item`} data-key={item.key}>
                <ItemView item={item} owner={owner} />
              </div>
            </Memo>
          ))}
          <Working view={view} />
          {!later && view.ancestors.length > 0 && (
            <div class="outputs">
              <Outputs row={agent} />
            </div>
          )}
          {!model.ready && <Welcome model={model} />}
          {model.ready && empty && <Intro view={view} />}
        </div>
      </div>
      {(!following.value || later) && (
        <IconButton
          class="to-latest"
          icon="arrow-down"
          label={l10n.t('Go to the latest message')}
          onClick={() => jumpToLatest(later)}
        />
      )}
    </div>
  );
}
