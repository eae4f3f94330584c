import { useSignal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { MessageItem } from '../../src/protocol/view/chat';
import { Button, Icon, IconButton } from '../common/controls';
import { nameOf } from '../common/format';
import { ask, run } from './actions';
import { CopyButton } from './code-block';
import { Field } from './field';
import { Markdown } from './markdown';

/** Whose transcript this is, and whether Shoal holds its context. */
export interface Owner {
  agent: string;
  native: boolean;
}

function ForkButton({ agent, seq }: { agent: string; seq: number }): VNode {
  return (
    <IconButton
      icon="repo-forked"
      label={l10n.t('Fork subagent from here')}
      onClick={() => run('forkFromHere', { agent, seq })}
    />
  );
}

function Picture({ seq, index }: { seq: number; index: number }): VNode {
  const source = useSignal<string>();
  useEffect(() => void ask<string>({ type: 'image', seq, index }).then((reply) => (source.value = reply?.value)), [seq, index]);
  return <img class="picture" src={source.value} alt={l10n.t('Image {0}', index + 1)} />;
}

function Editing({ item, close }: { item: MessageItem; close(): void }): VNode {
  const text = useSignal(item.text);
  const sending = useSignal(false);
  const resend = async (): Promise<void> => {
    if (sending.value || !text.value.trim()) return;
    sending.value = true;
    if (await ask({ type: 'resend', seq: item.seq, text: text.value })) close();
    sending.value = false;
  };
  return (
    <div class="editing">
      <Field
        takeFocus
        label={l10n.t('Edit message')}
        value={text.value}
        onChange={(value) => (text.value = value)}
        onSubmit={() => void resend()}
        onCancel={close}
      />
      <div class="small muted">{l10n.t('The agent forgets what came after this message. Files stay as they are.')}</div>
      <div class="buttons">
        <Button onClick={() => void resend()}>{l10n.t('Resend')}</Button>
        <Button secondary onClick={close}>
          {l10n.t('Cancel')}
        </Button>
      </div>
    </div>
  );
}

export function Message({ item, owner }: { item: MessageItem; owner: Owner }): VNode {
  const { key, seq, role, text, omitted, attachments, images, queued } = item;
  const from = item.from ? nameOf(item.from.id, item.from.label) : '';
  const editing = useSignal(false);
  const opened = useSignal(false);
  const open = async (): Promise<void> => {
    await ask({ type: 'expand', key, open: true });
    opened.value = true;
  };
  if (editing.value && omitted === 0) return <Editing item={item} close={() => (editing.value = false)} />;
  const edit = (): void => {
    editing.value = true;
    if (omitted > 0) void open();
  };
  const heading = {
    user: undefined,
    task: undefined,
    brief: l10n.t('Brief from {0}', from),
    agent: l10n.t('Message from {0}', from),
  }[role];
  const tooLong = opened.value && omitted > 0;
  return (
    <article
      class={heading ? 'message relayed' : 'message'}
      data-testid="message"
      data-role={role}
      aria-label={heading ?? l10n.t('Your message')}
    >
      {heading && <div class="caption">{heading}</div>}
      <div class="prose">{omitted > 0 ? `${text}…` : text}</div>
      {tooLong && <div class="small muted">{l10n.t('{0} more characters are not shown.', omitted.toLocaleString())}</div>}
      {omitted > 0 && !tooLong && (
        <button class="link small" onClick={() => void open()}>
          {l10n.t('Show more')}
        </button>
      )}
      {attachments.length + images > 0 && (
        <div class="chips">
          {attachments.map((label) => (
            <span class="chip" title={label}>
              <Icon name={label.endsWith('/') ? 'folder' : 'file'} />
              <span class="clip">{label}</span>
            </span>
          ))}
          {Array.from({ length: images }, (_, index) => (
            <Picture seq={seq} index={index} />
          ))}
        </div>
      )}
      {queued && <div class="small muted queued">{l10n.t('It reads this at its next step.')}</div>}
      <div class="toolbar">
        {role === 'user' && owner.native && !tooLong && (
          <IconButton icon="edit" label={l10n.t('Edit and resend')} onClick={edit} />
        )}
        {owner.native && !queued && <ForkButton agent={owner.agent} seq={seq} />}
        {omitted === 0 && <CopyButton text={text} label={l10n.t('Copy message')} />}
      </div>
    </article>
  );
}

export function Answer({ seq, text, owner }: { seq?: number; text: string; owner: Owner }): VNode {
  return (
    <article class="answer" data-testid="answer" aria-label={l10n.t('Answer')} aria-busy={seq === undefined}>
      <Markdown text={text} streaming={seq === undefined} />
      {seq !== undefined && (
        <div class="toolbar">
          {owner.native && <ForkButton agent={owner.agent} seq={seq} />}
          <CopyButton text={text} label={l10n.t('Copy message')} />
        </div>
      )}
    </article>
  );
}
