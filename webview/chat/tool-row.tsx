import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { ToolItem } from '../../src/protocol/view/chat';
import { statusName } from '../../src/protocol/view/words';
import { Icon, IconButton, Output } from '../common/controls';
import { act, expand, run } from './actions';
import { MoveButton, Unconfined } from './agent-row';
import { LineCounts } from './changes';

const SHOWN_DIFF_LINES = 12;

const ICONS = new Map(
  Object.entries({
    read: 'file',
    glob: 'search',
    grep: 'search',
    write: 'new-file',
    edit: 'edit',
    move: 'arrow-right',
    delete: 'trash',
    bash: 'terminal',
    web_fetch: 'globe',
    ask_user: 'question',
    send_message: 'comment',
    skill: 'book',
  }),
);

function StateIcon({ item: { state, name } }: { item: ToolItem }): VNode {
  if (state === 'refused') return <Icon name="circle-slash" tone="failed" label={l10n.t('refused')} />;
  const icons = { running: 'loading', waiting: 'bell-dot', failed: 'error', stopped: 'circle-slash', done: ICONS.get(name) };
  return <Icon name={icons[state] ?? 'tools'} tone={state === 'done' ? 'muted' : state} label={statusName(l10n, state)} />;
}

function Diff({ file }: { file: ToolItem['diffs'][number] }): VNode {
  const { path, patch, change } = file;
  const lines = patch
    .replace(/\n$/, '')
    .split('\n')
    .filter((line, k) => line && !line.startsWith('\\') && !(k === 0 && line.startsWith('@@')));
  const open = (): void => (change === undefined ? act({ type: 'open', path }) : run('showChange', { seq: change }));
  const kindOf = (line: string): string => ({ '+': 'plus', '-': 'minus', '@': 'muted' })[line.charAt(0)] ?? '';
  return (
    <div class="diff" data-testid="diff">
      <button
        class="line"
        title={change === undefined ? l10n.t('Open {0}', path) : l10n.t('Open the diff of {0}', path)}
        onClick={open}
      >
        <span class="clip grow small">{path}</span>
        {file.undone ? <span class="figures">{l10n.t('undone')}</span> : <LineCounts {...file} />}
        <Icon name={change === undefined ? 'go-to-file' : 'diff'} tone="muted" />
      </button>
      {lines.length > 0 && !file.undone && (
        <pre onClick={() => getSelection()?.isCollapsed && open()}>
          {lines.slice(0, SHOWN_DIFF_LINES).map((line) => (
            <div class={`clip ${kindOf(line)}`}>{line.startsWith('@@') ? '⋯' : line}</div>
          ))}
          {lines.length > SHOWN_DIFF_LINES && <div class="muted">⋯</div>}
        </pre>
      )}
    </div>
  );
}

export function ToolRow({ item }: { item: ToolItem }): VNode {
  const { key, seq, name, subject, path, state, diffs, command, detail, job } = item;
  return (
    <div class="tool" data-testid="tool-row" data-tool={name} data-state={state}>
      <div class="line tight">
        <button
          class="line grow summary"
          aria-expanded={detail !== undefined}
          title={subject}
          onClick={() => expand(key, !detail)}
        >
          <StateIcon item={item} />
          <span class="name">{name}</span>
          <span class="clip muted">{subject}</span>
          {command?.scope === 'unconfined' && <Unconfined />}
          {!!command?.exitCode && <span class="figures bad">{l10n.t('exit {0}', command.exitCode)}</span>}
        </button>
        {path && (
          <IconButton
            class="on-hover"
            icon="go-to-file"
            label={l10n.t('Open {0}', path)}
            onClick={() => act({ type: 'open', path })}
          />
        )}
        {item.movable && <MoveButton call={seq} />}
        {job && (
          <IconButton icon="terminal" label={l10n.t('Show output of {0}', subject)} onClick={() => run('showJob', { job })} />
        )}
        {job && <IconButton icon="stop-circle" label={l10n.t('Stop {0}', subject)} onClick={() => run('killJob', { job })} />}
      </div>
      <div class="under">
        {item.error && !detail && <div class="small muted prose">{item.error}</div>}
        {item.tail && <pre class="tail muted">{item.tail}</pre>}
        {diffs.map((file) => (
          <Diff file={file} />
        ))}
        {[detail?.input, detail?.output].map((text) => text && <Output text={text} />)}
        {detail && command?.outputFile && (
          <button class="link small" onClick={() => act({ type: 'open', path: command.outputFile ?? '' })}>
            {l10n.t('Open the whole output')}
          </button>
        )}
      </div>
    </div>
  );
}
