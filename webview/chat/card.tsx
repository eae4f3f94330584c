import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatCost, formatDuration } from '../../src/protocol/text';
import type { Card, Group, RunView } from '../../src/protocol/view/chat';
import { Icon, IconButton, Output } from '../common/controls';
import { exactSpending, joined, tokens } from '../common/format';
import { elapsed } from '../common/status';
import { run as runCommand } from './actions';
import { MoveButton, Rows } from './agent-row';
import './card.css';
import { CodeBlock } from './code-block';
import { Fold } from './fold';

type Counts = Pick<Group, 'total' | 'done' | 'failed' | 'busy'>;

function countsOf(groups: Group[]): Counts {
  const sum = (name: keyof Counts): number => groups.reduce((all, group) => all + group[name], 0);
  return { total: sum('total'), done: sum('done'), failed: sum('failed'), busy: sum('busy') };
}

function progressOf({ total, done, failed }: Counts): string {
  return joined([done > 0 && done < total && l10n.t('{0} done', done), total > 1 && failed > 0 && l10n.t('{0} failed', failed)]);
}

function runStatus({ status, running, rounds, maxRounds, check }: RunView): string {
  const last = running ? rounds.at(-1) : undefined;
  if (last?.handoff && check && !last.check) return l10n.t('checking round {0}', last.round);
  if (last) return l10n.t('round {0} of {1}', last.round, maxRounds ?? last.round);
  const known = new Map([
    ['done', l10n.t('done')],
    ['failed', l10n.t('failed')],
    ['stopped', l10n.t('stopped')],
    ['complete', l10n.t('complete')],
    ['blocked', l10n.t('blocked')],
    ['out of rounds', l10n.t('out of rounds')],
    ['no progress', l10n.t('no progress')],
  ]);
  return status === undefined ? (running ? l10n.t('running') : l10n.t('stopped')) : (known.get(status) ?? status);
}

function Round({ round: { handoff, check } }: { round: RunView['rounds'][number] }): VNode {
  const lists = [
    [l10n.t('Evidence'), handoff?.evidence],
    [l10n.t('Tried'), handoff?.tried],
    [l10n.t('Next steps'), handoff?.nextSteps],
  ] as const;
  return (
    <div class="round small" data-testid="round">
      {handoff && (
        <details>
          <summary>{handoff.blocker ? `${handoff.summary} (${handoff.blocker})` : handoff.summary}</summary>
          {lists.map(([title, lines]) => !!lines?.length && <div class="prose muted">{`${title}: ${lines.join('; ')}`}</div>)}
        </details>
      )}
      {check && (
        <details>
          <summary class={check.passed ? 'added' : 'bad'}>
            {check.passed ? l10n.t('Check passed') : l10n.t('Check failed')}
          </summary>
          <Output text={check.output} />
        </details>
      )}
    </div>
  );
}

function Progress({ total, busy, failed }: Counts): VNode {
  return (
    <div class="line state">
      <progress class="grow" max={total} value={total - busy} aria-label={l10n.t('Subagents that have ended')} />
      <span class="figures">{joined([`${total - busy}/${total}`, failed > 0 && l10n.t('{0} failed', failed)])}</span>
    </div>
  );
}

function RunSummary({ name, run }: { name: string; run: RunView }): VNode {
  const { kind, detail } = run;
  return (
    <div class="run">
      <div class="prose muted">{kind === 'workflow' ? run.description : run.title}</div>
      {run.check && <div class="small muted prose">{l10n.t('Check: {0}', run.check)}</div>}
      {run.lastLog && <div class="small muted clip">{run.lastLog}</div>}
      {run.error && <div class="small bad prose">{run.error}</div>}
      {(kind === 'workflow' || !run.running) && (
        <Fold name={name} open={detail !== undefined} class="muted small">
          {kind === 'workflow' ? l10n.t('Script and output') : l10n.t('Result')}
        </Fold>
      )}
      {detail?.script && <CodeBlock code={detail.script} language="javascript" />}
      {[detail?.logs.join('\n'), detail?.result].map((text) => text && <Output text={text} />)}
    </div>
  );
}

export function CardView({ card }: { card: Card }): VNode {
  const { key, groups, run, spent } = card;
  const counts = countsOf(groups);
  const span = elapsed(card);
  const rounds = useMemo(() => new Map(run?.rounds.map((round) => [round.agent, <Round round={round} />])), [run?.rounds]);
  const subagents = counts.total === 1 ? l10n.t('1 subagent') : l10n.t('{0} subagents', counts.total);
  const title = !run ? subagents : run.kind === 'workflow' ? run.title : l10n.t('Ralph loop');
  const state = run ? runStatus(run) : progressOf(counts);
  const totals = (
    <span class="figures" title={exactSpending(spent)}>
      {formatDuration(span)}
      {tokens(spent) && <span class="spent"> · {formatCost(spent) ?? tokens(spent)}</span>}
    </span>
  );
  return (
    <div
      class="card"
      role="group"
      aria-label={title}
      data-testid="card"
      data-kind={run?.kind ?? 'subagents'}
      style={{ '--span': Math.max(1, span) }}
    >
      <div class="top">
        <div class="line head">
          {!run && counts.done === counts.total ? (
            <Icon name="check-all" tone="done" label={l10n.t('all done')} />
          ) : (
            <Icon name={!run ? 'type-hierarchy-sub' : run.kind === 'workflow' ? 'server-process' : 'sync'} tone="muted" />
          )}
          <span class="clip grow" title={joined([title, state])}>
            <strong>{title}</strong>
            {!run && state && <span class="muted"> · {state}</span>}
          </span>
          {!run && totals}
          {run?.movable !== undefined && <MoveButton call={run.movable} />}
          {run?.job && (
            <IconButton
              icon="stop-circle"
              label={l10n.t('Stop {0}', title)}
              onClick={() => runCommand('killJob', { job: run.job })}
            />
          )}
        </div>
        {run && (
          <div class="line state">
            <span class="clip grow small">{state}</span>
            {totals}
          </div>
        )}
        {run?.kind === 'workflow' && counts.total > 0 && <Progress {...counts} />}
      </div>
      {run && <RunSummary name={key} run={run} />}
      {groups.map((group) => (
        <div key={group.key}>
          {group.title !== undefined && (
            <div class="line phase" data-testid="phase">
              <span class="clip grow">{group.title}</span>
              {group.total > 0 && <span class="figures">{`${group.total - group.busy}/${group.total}`}</span>}
            </div>
          )}
          <Rows group={group} origin={card.startedAt} extras={rounds} />
        </div>
      ))}
    </div>
  );
}
