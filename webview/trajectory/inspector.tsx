import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { Inspection, Part } from '../../src/protocol/view/trajectory';
import { Icon, IconButton } from '../common/controls';
import { cacheRate, exactSpending, joined, nameOf } from '../common/format';
import { act } from './actions';
import { duration, kindName } from './words';

function PartView({ part: { key, role, preview, chars, text } }: { part: Part }): VNode {
  const name = {
    system: l10n.t('System prompt'),
    tools: l10n.t('Tools'),
    user: l10n.t('User'),
    image: l10n.t('Image'),
    assistant: l10n.t('Assistant'),
    tool: l10n.t('Tool result'),
    reasoning: l10n.t('Reasoning'),
    call: l10n.t('Tool call'),
  }[role];
  return (
    <div class="part">
      <button class="line" aria-expanded={text !== undefined} onClick={() => act({ type: 'toggle', key })}>
        <Icon name={text === undefined ? 'chevron-right' : 'chevron-down'} tone="muted" />
        <span class="role">{name}</span>
        <span class="clip grow muted">{text === undefined && role !== 'tools' && preview}</span>
        <span class="figures">{l10n.t('{0} characters', chars.toLocaleString())}</span>
      </button>
      {text !== undefined && <pre class="output">{text}</pre>}
    </div>
  );
}

export function Inspector({ selected }: { selected: Inspection }): VNode {
  const { owner, kind, label, ms, effort, spent, error, unlisted, sent, answered } = selected;
  const facts = joined([
    ms === undefined ? l10n.t('running') : ms > 0 && duration(ms),
    effort,
    spent && exactSpending(spent),
    spent && cacheRate(spent),
  ]);
  const prompt = unlisted > 0 ? sent.slice(0, 2) : [];
  return (
    <section class="inspector" aria-label={l10n.t('Details')} data-testid="inspector">
      <div class="line">
        <h2 class="clip grow">
          {nameOf(selected.agent, owner)} <span class="muted">{`· ${kindName(kind)}: ${label}`}</span>
        </h2>
        <IconButton icon="close" label={l10n.t('Close')} onClick={() => act({ type: 'select' })} />
      </div>
      <div class="muted small">{facts}</div>
      {error && <div class="bad">{error}</div>}
      <div class="columns">
        <div data-testid="sent">
          <h3>{l10n.t('Sent')}</h3>
          {prompt.map((part) => (
            <PartView key={part.key} part={part} />
          ))}
          {unlisted > 0 && (
            <button class="link" onClick={() => act({ type: 'toggle', key: 'all' })}>
              {l10n.t('Show {0} earlier messages', unlisted)}
            </button>
          )}
          {sent.slice(prompt.length).map((part) => (
            <PartView key={part.key} part={part} />
          ))}
        </div>
        {answered.length > 0 && (
          <div data-testid="answered">
            <h3>{l10n.t('Answered')}</h3>
            {answered.map((part) => (
              <PartView key={part.key} part={part} />
            ))}
          </div>
        )}
      </div>
    </section>
  );
}
