import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { Evidence } from '../../src/protocol/events';
import type { AgentRow, Changes } from '../../src/protocol/view/chat';
import type { CommandTarget } from '../../src/protocol/view/messages';
import { Button, Icon, IconButton } from '../common/controls';
import { run } from './actions';
import { Fold } from './fold';
import { OpenFile } from './markdown';

export function LineCounts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <span class="figures">
      <span class="added">+{added}</span> <span class="removed">−{removed}</span>
    </span>
  );
}

const notAttributed = (): string =>
  l10n.t('Changes made by commands or external agents are not attributed, and cannot be undone here.');

function FileRow({ file, target }: { file: NonNullable<Changes['detail']>[number]; target: CommandTarget }): VNode {
  const { path, shown, status, undone, unmerged } = file;
  const one = { ...target, path };
  return (
    <li class="line">
      <Icon name={{ added: 'diff-added', modified: 'diff-modified', deleted: 'diff-removed' }[status]} tone="muted" />
      <button class={`clip grow ${undone ? 'undone' : ''}`} title={shown} onClick={() => run('showChanges', one)}>
        {shown}
      </button>
      <LineCounts {...file} />
      {undone && <IconButton icon="redo" label={l10n.t('Redo {0}', shown)} onClick={() => run('redo', one)} />}
      {!undone && !unmerged && <IconButton icon="discard" label={l10n.t('Undo {0}', shown)} onClick={() => run('undo', one)} />}
    </li>
  );
}

export function ChangesBar({ changes }: { changes: Changes }): VNode {
  const { key, target, files, canUndo, canRedo, unattributed, detail } = changes;
  const undone = canRedo && !canUndo;
  const changed = files === 1 ? l10n.t('1 file changed') : l10n.t('{0} files changed', files);
  return (
    <div class="changes" data-testid="changes">
      <div class="line tight">
        <Fold name={key} open={detail !== undefined} class="grow">
          <span class={`clip ${undone ? 'undone' : ''}`}>{changed}</span>
          {undone ? <span class="figures">{l10n.t('undone')}</span> : <LineCounts {...changes} />}
        </Fold>
        <IconButton icon="diff-multiple" label={l10n.t('Review changes')} onClick={() => run('showChanges', target)} />
        {canUndo && <IconButton icon="discard" label={l10n.t('Undo changes')} onClick={() => run('undo', target)} />}
        {canRedo && <IconButton icon="redo" label={l10n.t('Redo changes')} onClick={() => run('redo', target)} />}
      </div>
      {detail && (
        <ul class="plain files">
          {detail.map((file) => (
            <FileRow key={file.path} file={file} target={target} />
          ))}
        </ul>
      )}
      {unattributed && (
        <div class="remark muted small" title={notAttributed()}>
          {detail ? notAttributed() : l10n.t('Edits by commands not listed')}
        </div>
      )}
    </div>
  );
}

export function KeptWorktree({ row: { key: agent, worktree } }: { row: AgentRow }): VNode | null {
  if (worktree?.state !== 'kept') return null;
  return (
    <div class="kept" data-testid="worktree">
      <div class="small">
        {worktree.conflicts.length > 0
          ? l10n.t('Not merged. It conflicts in {0}.', worktree.conflicts.join(', '))
          : l10n.t('Its work is kept in a worktree, and is not merged.')}
      </div>
      <div class="buttons">
        <Button onClick={() => run('mergeWorktree', { agent })}>{l10n.t('Merge')}</Button>
        <Button secondary onClick={() => run('discardWorktree', { agent })}>
          {l10n.t('Discard')}
        </Button>
      </div>
    </div>
  );
}

/** The harness's own record, to hold against what the agent claims. */
export function EvidenceList({ evidence: { files, commands, refusals }, note }: { evidence: Evidence; note?: string }): VNode {
  const nothing = [files.length === 0 && l10n.t('No files changed.'), commands.length === 0 && l10n.t('No commands run.')];
  return (
    <ul class="plain evidence small muted" data-testid="evidence" aria-label={l10n.t("Shoal's record of its work")}>
      {nothing.some(Boolean) && (
        <li class="line">
          <Icon name="checklist" />
          {nothing.filter(Boolean).join(' ')}
        </li>
      )}
      {files.map((path) => (
        <li class="line">
          <Icon name="edit" label={l10n.t('changed')} />
          <span class="clip">
            <OpenFile link={{ path }}>{path}</OpenFile>
          </span>
        </li>
      ))}
      {commands.map(({ command, exitCode }) => (
        <li class="line">
          <Icon name="terminal" label={l10n.t('ran')} />
          <span class="clip" title={command}>
            {command}
          </span>
          <span class={`figures ${exitCode === 0 ? '' : 'bad'}`}>
            {exitCode === null ? l10n.t('no exit code') : l10n.t('exit {0}', exitCode)}
          </span>
        </li>
      ))}
      {refusals.map((refusal) => (
        <li class="line">
          <Icon name="circle-slash" />
          <span class="clip" title={refusal}>
            {l10n.t('Refused: {0}', refusal)}
          </span>
        </li>
      ))}
      {commands.length > 0 && !note && <li>{notAttributed()}</li>}
      {note && <li>{note}</li>}
    </ul>
  );
}
