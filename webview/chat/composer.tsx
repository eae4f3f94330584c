import { type Signal, useSignal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { TargetedKeyboardEvent, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ChatView } from '../../src/protocol/view/chat';
import type { Attachment, ComposerDraft } from '../../src/protocol/view/messages';
import { Icon, IconButton, Memo } from '../common/controls';
import { failure, focusRequest } from '../common/host';
import { act, ask } from './actions';
import { type Completion, mentionAt, slashCommands, useCompletions } from './completions';
import './composer.css';
import { draftOf, EMPTY_DRAFT, history, isEmpty, remember } from './drafts';
import { Field } from './field';
import { addImages, Chips } from './chips';
import { Pickers } from './pickers';
import { jumpToLatest } from './scrolling';

function attach(draft: Signal<ComposerDraft>, added: Attachment[]): void {
  const kept = draft.value.attachments.filter(({ label }) => !added.some((each) => each.label === label));
  draft.value = { ...draft.value, attachments: [...kept, ...added] };
}

async function send(draft: Signal<ComposerDraft>, agent: string): Promise<void> {
  const sent = draft.value;
  if (isEmpty(sent)) return;
  failure.value = undefined;
  draft.value = EMPTY_DRAFT;
  const command = slashCommands().find(({ label }) => label === sent.text.trim().toLowerCase());
  if (command) {
    draft.value = { ...sent, text: '' };
    return command.run?.(agent);
  }
  remember(sent.text);
  jumpToLatest(false);
  if (await ask({ type: 'send', agent, draft: sent })) return;
  const since = draft.value;
  draft.value = {
    text: [sent.text, since.text].filter(Boolean).join('\n'),
    attachments: [...sent.attachments, ...since.attachments],
    images: [...sent.images, ...since.images],
  };
}

function Completions({
  completions,
  chosen,
  pick,
}: {
  completions: Completion[];
  chosen: number;
  pick(completion: Completion): void;
}): VNode {
  useLayoutEffect(() => document.getElementById(`completion-${chosen}`)?.scrollIntoView({ block: 'nearest' }), [chosen]);
  return (
    <ul
      id="completions"
      class="plain completions"
      role="listbox"
      tabIndex={0}
      aria-label={l10n.t('Suggestions')}
      onMouseDown={(event) => event.preventDefault()}
    >
      {completions.map((completion, k) => (
        <li id={`completion-${k}`} class="line" role="option" aria-selected={k === chosen} onClick={() => pick(completion)}>
          <Icon name={completion.icon} />
          <span class="name clip">{completion.label}</span>
          <span class="clip grow muted small">{completion.description}</span>
        </li>
      ))}
    </ul>
  );
}

export function Composer({ view }: { view: ChatView }): VNode {
  const { agent, model, ancestors } = view;
  const draft = draftOf(view);
  const { text } = draft.value;
  const field = useRef<HTMLTextAreaElement>(null);
  const caret = useSignal(text.length);
  const chosen = useSignal(0);
  const dismissed = useSignal(true);
  const recalled = useRef(-1);
  const offer = useCompletions(dismissed.value ? '' : text, caret.value);
  const { completions } = offer;
  const active = completions[Math.min(chosen.value, completions.length - 1)];

  const write = (value: string, at = value.length): void => {
    draft.value = { ...draft.value, text: value };
    dismissed.value = true;
    if (field.current) field.current.value = value;
    field.current?.setSelectionRange(at, at);
  };
  const pick = ({ mention, run }: Completion): void => {
    const start = mentionAt(text, caret.value)?.start;
    if (!mention || start === undefined) {
      write('');
      return run?.(agent.key);
    }
    const before = `${text.slice(0, start)}@${mention.label} `;
    write(before + text.slice(caret.value), before.length);
    attach(draft, [mention]);
  };
  const recall = (step: number): boolean => {
    // Only an empty field or an unchanged old message gives way, so nothing that was typed is lost.
    if (!text) recalled.current = -1;
    else if (text !== history()[recalled.current]) return false;
    const at = field.current?.selectionStart ?? 0;
    const old = recalled.current + step === -1 ? '' : history()[recalled.current + step];
    if (old === undefined || (step > 0 ? text.slice(0, at) : text.slice(at)).includes('\n')) return false;
    recalled.current += step;
    write(old, step > 0 ? 0 : old.length);
    return true;
  };
  const onKey = ({ key, shiftKey }: TargetedKeyboardEvent<HTMLTextAreaElement>): boolean => {
    const step = key === 'ArrowUp' ? -1 : key === 'ArrowDown' ? 1 : 0;
    if (shiftKey) return false;
    if (!active) return step !== 0 && recall(-step);
    if (key === 'Escape') dismissed.value = true;
    else if (step !== 0) chosen.value = (completions.indexOf(active) + step + completions.length) % completions.length;
    else if (key !== 'Enter' && key !== 'Tab') return false;
    else if (!offer.stale) pick(active);
    return true;
  };

  useLayoutEffect(() => {
    const wanted = focusRequest.value;
    if (!wanted) return;
    focusRequest.value = undefined;
    attach(draft, wanted.attachments);
    field.current?.focus();
  }, [focusRequest.value]);

  const lead = ancestors.length === 0;
  const idle = lead ? l10n.t('Ask Shoal (@ file, / command)') : l10n.t('Message {0}', agent.label);
  return (
    <div class="composer" data-testid="composer">
      {active && <Completions completions={completions} chosen={completions.indexOf(active)} pick={pick} />}
      <Chips draft={draft} />
      <Field
        field={field}
        label={l10n.t('Message')}
        placeholder={agent.inTurn && lead ? l10n.t('Steer it while it works') : idle}
        value={text}
        aria-autocomplete="list"
        aria-controls={active && 'completions'}
        aria-activedescendant={active && `completion-${completions.indexOf(active)}`}
        onChange={(value) => {
          draft.value = { ...draft.value, text: value };
          caret.value = field.current?.selectionStart ?? value.length;
          chosen.value = 0;
          failure.value = undefined;
          dismissed.value = false;
        }}
        onClick={() => (dismissed.value = true)}
        onBlur={() => (dismissed.value = true)}
        onKey={onKey}
        onSubmit={() => void send(draft, agent.key)}
        onPaste={(event) => addImages(event, draft, model)}
      />
      <div class="line tight controls">
        <Memo on={[view.key, model, view.preset, view.trusted, view.contextTokens]}>
          <Pickers view={view} />
        </Memo>
        {agent.inTurn && (
          <IconButton icon="stop-circle" label={l10n.t('Stop')} onClick={() => act({ type: 'interrupt', agent: agent.key })} />
        )}
        {(!agent.inTurn || !isEmpty(draft.value)) && (
          <IconButton
            icon="send"
            label={l10n.t('Send')}
            disabled={isEmpty(draft.value)}
            onClick={() => void send(draft, agent.key)}
          />
        )}
      </div>
    </div>
  );
}
