// The one inbox: approvals, questions and pauses from every agent.
import { useSignal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { Ask } from '../../src/protocol/events';
import type { ChatView, RequestView } from '../../src/protocol/view/chat';
import type { ChatAction } from '../../src/protocol/view/messages';
import { visible, wish } from '../../src/protocol/view/words';
import { Button, Icon, IconButton, Output } from '../common/controls';
import { nameOf } from '../common/format';
import { act, run, show } from './actions';
import { Field } from './field';

type Reply = (decision: Extract<ChatAction, { type: 'answer' }>['decision'], text?: string) => void;
type Props<Kind extends Ask['kind']> = { ask: Extract<Ask, { kind: Kind }>; reply: Reply };

function ReplyField({
  label,
  takeFocus,
  submit,
  cancel,
}: {
  label: string;
  takeFocus?: boolean;
  submit(text: string): void;
  cancel?(): void;
}): VNode {
  const text = useSignal('');
  const send = (): void => void (text.value.trim() && submit(text.value.trim()));
  return (
    <div class="line">
      <Field
        label={label}
        takeFocus={takeFocus}
        value={text.value}
        onChange={(value) => (text.value = value)}
        onSubmit={send}
        onCancel={cancel}
      />
      <IconButton icon="send" label={l10n.t('Submit')} disabled={!text.value.trim()} onClick={send} />
    </div>
  );
}

function Approval({ ask: { detail, reason, grant, rule }, reply }: Props<'approval'>): VNode {
  const explaining = useSignal(false);
  return (
    <>
      <Output text={visible(detail)} />
      {reason && <div class="small muted prose">{reason}</div>}
      {grant?.implied && (
        <div class="small muted prose">{l10n.t('Allow holds for the whole conversation: {0}', grant.label)}</div>
      )}
      <div class="buttons">
        <span class="buttons">
          <Button onClick={() => reply('allow')}>{l10n.t('Allow')}</Button>
          <Button secondary onClick={() => reply('deny')}>
            {l10n.t('Deny')}
          </Button>
          <IconButton
            icon="comment"
            label={l10n.t('Give a reason')}
            expanded={explaining.value}
            onClick={() => (explaining.value = !explaining.value)}
          />
        </span>
        {grant && !grant.implied && (
          <Button secondary title={grant.label} onClick={() => reply('conversation')}>
            {l10n.t('Allow for this conversation')}
          </Button>
        )}
        {rule && (
          <Button secondary title={rule.label} onClick={() => reply('always')}>
            {l10n.t('Always')}
          </Button>
        )}
      </div>
      {explaining.value && (
        <ReplyField
          takeFocus
          label={l10n.t('Reason for refusing')}
          submit={(text) => reply('deny', text)}
          cancel={() => (explaining.value = false)}
        />
      )}
    </>
  );
}

function Question({ ask: { question, options }, reply }: Props<'question'>): VNode {
  return (
    <>
      <div class="prose">{question}</div>
      <div class="buttons">
        {options.map((option) => (
          <Button secondary onClick={() => reply('allow', option)}>
            {option}
          </Button>
        ))}
        <button class="link small" onClick={() => reply('deny')}>
          {l10n.t('Skip')}
        </button>
      </div>
      <ReplyField label={l10n.t('Your answer')} submit={(text) => reply('allow', text)} />
    </>
  );
}

function Pause({ ask: { cause, message, model }, reply }: Props<'pause'>): VNode {
  return (
    <>
      <div class="prose">{message}</div>
      <div class="buttons">
        {cause === 'key' && <Button onClick={() => run('setKey', { model })}>{l10n.t('Set API key')}</Button>}
        <Button secondary={cause === 'key'} onClick={() => reply('allow')}>
          {cause === 'limit' ? l10n.t('Continue') : l10n.t('Try again')}
        </Button>
        <Button secondary onClick={() => reply('deny')}>
          {l10n.t('Stop all')}
        </Button>
      </div>
    </>
  );
}

export function headingOf({ agent, label, ask }: RequestView): string {
  const asker = nameOf(agent, label);
  if (ask.kind === 'pause') return l10n.t('All agents are paused');
  return ask.kind === 'approval' ? l10n.t('{0} wants to {1}', asker, wish(l10n, ask.title)) : l10n.t('{0} asks', asker);
}

function Request({ request }: { request: RequestView }): VNode {
  const { key, agent, ask } = request;
  const reply: Reply = (decision, text) => act({ type: 'answer', request: key, decision, text });
  const heading = headingOf(request);
  const name = nameOf(agent, request.label);
  return (
    <div class="request" role="group" aria-label={heading} data-testid="request" data-kind={ask.kind}>
      <div class="heading">
        <Icon name={{ approval: 'shield', question: 'question', pause: 'debug-pause' }[ask.kind]} tone="waiting" />
        <button class="prose" title={l10n.t('Open transcript')} onClick={() => show(agent)}>
          {heading.startsWith(name) ? [<strong>{name}</strong>, heading.slice(name.length)] : <strong>{heading}</strong>}
        </button>
      </div>
      {ask.kind === 'approval' && <Approval ask={ask} reply={reply} />}
      {ask.kind === 'question' && <Question ask={ask} reply={reply} />}
      {ask.kind === 'pause' && <Pause ask={ask} reply={reply} />}
    </div>
  );
}

/** The second click of a double click would land on whichever request has taken the place of the answered one. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

export function Requests({ requests, waiting }: Pick<ChatView, 'requests' | 'waiting'>): VNode | null {
  if (waiting === 0) return null;
  return (
    <section class="requests" aria-label={l10n.t('Requests')} onClickCapture={ignoreRepeat}>
      {waiting > 1 && <div class="count small">{l10n.t('{0} requests are waiting for you', waiting)}</div>}
      {requests.map((request) => (
        <Request key={request.key} request={request} />
      ))}
    </section>
  );
}
