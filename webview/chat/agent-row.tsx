import * as l10n from '@vscode/l10n';
import type { ComponentChildren, VNode } from 'preact';
import { formatCost, formatDuration } from '../../src/protocol/text';
import type { AgentRow, Group } from '../../src/protocol/view/chat';
import { Button, IconButton, Memo, Tag } from '../common/controls';
import { cacheRate, exactSpending, joined, tokens } from '../common/format';
import { elapsed, StatusIcon } from '../common/status';
import { act, expand, run, show } from './actions';
import { ChangesBar, EvidenceList, KeptWorktree } from './changes';
import { Markdown } from './markdown';
import { doing } from './words';

/** In a longer list, a row that is done keeps its facts for its details. */
const ROOMY_LIST = 8;

export function Tags({ row: { kind, readOnly, worktree, unconfined } }: { row: AgentRow }): VNode | null {
  const tags = [kind, readOnly && l10n.t('read-only'), worktree?.state === 'active' && l10n.t('worktree')].filter(Boolean);
  if (tags.length === 0 && !unconfined) return null;
  return (
    <span class="tags">
      {tags.map((tag) => (
        <Tag>{tag}</Tag>
      ))}
      {unconfined && <Unconfined />}
    </span>
  );
}

export function Unconfined(): VNode {
  return (
    <span class="unconfined" title={l10n.t("It runs outside Shoal's sandbox, with all your rights.")}>
      {l10n.t('unconfined')}
    </span>
  );
}

export function MoveButton({ call }: { call: number }): VNode {
  return <IconButton icon="debug-step-over" label={l10n.t('Move to background')} onClick={() => act({ type: 'move', call })} />;
}

function StopButton({ row: { key: agent, label, inTurn } }: { row: AgentRow }): VNode {
  return (
    <IconButton
      icon="stop-circle"
      label={inTurn ? l10n.t('Interrupt {0}', label) : l10n.t('Stop {0} and its subagents', label)}
      onClick={() => act({ type: inTurn ? 'interrupt' : 'stop', agent })}
    />
  );
}

function Times({ row }: { row: AgentRow }): VNode {
  return (
    <span class="figures" title={exactSpending(row.spent)}>
      {joined([formatDuration(elapsed(row)), tokens(row.spent)])}
    </span>
  );
}

/** Where it lies on its card's time axis, whose length the card gives as `--span`. */
function Bar({ row, origin }: { row: AgentRow; origin: number }): VNode {
  // Rows are drawn at different moments, and those that still run must all reach the right edge.
  const unbroken = row.busy && row.elapsedMs === 0;
  return (
    <div class="track">
      <div
        class={`bar ${row.status}`}
        data-testid="bar"
        style={{ '--from': row.startedAt - origin, '--length': unbroken ? 'calc(var(--span) - var(--from))' : elapsed(row) }}
      />
    </div>
  );
}

export function Outputs({ row }: { row: AgentRow }): VNode {
  return (
    <>
      {row.changes && <ChangesBar changes={row.changes} />}
      <KeptWorktree row={row} />
      {row.canSendToParent && (
        <div class="buttons">
          <Button secondary onClick={() => run('sendToParent', { agent: row.key })}>
            {l10n.t('Send to parent')}
          </Button>
        </div>
      )}
    </>
  );
}

function Detail({ row, detail }: { row: AgentRow; detail: NonNullable<AgentRow['detail']> }): VNode {
  return (
    <div class="agent-detail">
      <div class="caption">{l10n.t('Brief')}</div>
      <div class="prose">{detail.brief}</div>
      {detail.children && <Rows group={detail.children} />}
      {detail.result && <div class="caption">{l10n.t('Result')}</div>}
      {detail.result && <Markdown text={detail.result} />}
      {detail.evidence && <EvidenceList evidence={detail.evidence} note={detail.note} />}
      {tokens(row.spent) && <div class="small muted">{exactSpending(row.spent)}</div>}
      <button class="link small" onClick={() => show(row.key)}>
        {l10n.t('Open transcript')}
      </button>
    </div>
  );
}

interface RowProps {
  row: AgentRow;
  name: string;
  /** The start of the card's time axis. Without one there is no bar. */
  origin?: number;
  children?: ComponentChildren;
}

/** Those that do not fit on one line are left out whole, since half a price would mislead. */
export function Facts({ of, title }: { of: (string | false | undefined)[]; title: string }): VNode {
  return (
    <span class="facts" title={title}>
      {of.filter(Boolean).map((fact, k) => (
        <span class="clip">{k > 0 ? `\u00a0· ${fact}` : fact}</span>
      ))}
    </span>
  );
}

function Doing({ row }: { row: AgentRow }): VNode {
  const text = doing(row);
  const facts = [
    row.ownModel && row.model,
    row.children > 0 && (row.children === 1 ? l10n.t('1 subagent') : l10n.t('{0} subagents', row.children)),
    tokens(row.spent) && formatCost(row.spent),
    cacheRate(row.spent),
    !row.ownModel && row.model,
  ];
  return (
    <div class={`doing small muted ${row.status}`}>
      <Tags row={row} />
      {text && (
        <span class="clip now" title={text} data-testid="doing">
          {text}
        </span>
      )}
      <Facts of={facts} title={joined(facts)} />
    </div>
  );
}

function Row({ row, name, origin, children }: RowProps): VNode {
  const { key, label, status, detail } = row;
  return (
    <li class="agent" data-testid="agent-row" data-agent={key} data-status={status}>
      <div class="line">
        <StatusIcon status={status} />
        <IconButton
          class="twistie"
          icon={detail ? 'chevron-down' : 'chevron-right'}
          label={l10n.t('Details of {0}', label)}
          expanded={detail !== undefined}
          onClick={() => expand(name, !detail)}
        />
        <button class="label clip grow" title={l10n.t('Open the transcript of {0}', label)} onClick={() => show(key)}>
          {label}
        </button>
        <Times row={row} />
        {row.busy && (
          <span class="line tight fixed actions">
            {row.movable !== undefined && <MoveButton call={row.movable} />}
            <StopButton row={row} />
          </span>
        )}
      </div>
      <div class="under">
        {origin !== undefined && <Bar row={row} origin={origin} />}
        <Doing row={row} />
        {children}
        <Outputs row={row} />
        {detail && <Detail row={row} detail={detail} />}
      </div>
    </li>
  );
}

interface RowsProps {
  group: Group;
  origin?: number;
  /** More to show in some rows, by agent. */
  extras?: Map<string, VNode>;
}

export function Rows({ group: { key, rows, total, all }, origin, extras }: RowsProps): VNode {
  return (
    <ul class={`plain agents ${total > ROOMY_LIST && !extras?.size ? 'dense' : ''}`}>
      {rows.map((row) => (
        <Memo key={row.key} on={[row, origin, extras?.get(row.key)]}>
          <Row row={row} name={`${key}/${row.key}`} origin={origin}>
            {extras?.get(row.key)}
          </Row>
        </Memo>
      ))}
      {(all || rows.length < total) && (
        <li class="more">
          <button class="link small" onClick={() => expand(key, !all)}>
            {all ? l10n.t('Show fewer') : l10n.t('Show all {0}', total)}
          </button>
        </li>
      )}
    </ul>
  );
}
