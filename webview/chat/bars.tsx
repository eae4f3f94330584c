// The strips above and below the transcript.
import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import { LEAD } from '../../src/protocol/state';
import { formatDuration } from '../../src/protocol/text';
import type { ChatView } from '../../src/protocol/view/chat';
import { Button, Icon, IconButton, Tag } from '../common/controls';
import { cacheRate, cost, exactSpending, joined, nameOf, spending, tokens } from '../common/format';
import { elapsed, StatusIcon } from '../common/status';
import { act, expand, run, show } from './actions';
import { Facts, MoveButton, Rows, Tags } from './agent-row';

export function Breadcrumb({ agent, ancestors }: Pick<ChatView, 'agent' | 'ancestors'>): VNode | null {
  const parent = ancestors.at(-1);
  if (!parent) return null;
  return (
    <nav class="breadcrumb" aria-label={l10n.t('Breadcrumb')} data-agent={agent.key} data-status={agent.status}>
      <div class="line tight">
        <IconButton icon="arrow-left" label={l10n.t('Back')} onClick={() => show(parent.key)} />
        {ancestors.map(({ key, label }) => (
          <>
            <button class="crumb clip muted" onClick={() => show(key)}>
              {nameOf(key, label)}
            </button>
            <Icon name="chevron-right" tone="muted" />
          </>
        ))}
        <strong class="clip current" aria-current="page" title={agent.label}>
          {agent.label}
        </strong>
        {agent.movable !== undefined && <MoveButton call={agent.movable} />}
        {agent.busy && agent.children > 0 && (
          <IconButton
            icon="stop-circle"
            label={l10n.t('Stop {0} and its subagents', agent.label)}
            onClick={() => act({ type: 'stop', agent: agent.key })}
          />
        )}
      </div>
      <div class="line about muted small">
        <StatusIcon status={agent.status} />
        <Tags row={agent} />
        <Facts
          of={[formatDuration(elapsed(agent)), tokens(agent.spent), cost(agent.spent), cacheRate(agent.spent)]}
          title={exactSpending(agent.spent)}
        />
      </div>
    </nav>
  );
}

/** Stays in sight for as long as any subagent or job runs, whatever the lead is doing. */
export function Background({ background: { agents, jobs, detail } }: Pick<ChatView, 'background'>): VNode | null {
  if (agents + jobs === 0) return null;
  const summary = joined([
    agents > 0 && (agents === 1 ? l10n.t('1 subagent running') : l10n.t('{0} subagents running', agents)),
    jobs > 0 && (jobs === 1 ? l10n.t('1 job running') : l10n.t('{0} jobs running', jobs)),
  ]);
  return (
    <div class="background" data-testid="background">
      <div class="line head">
        <button class="line grow" aria-expanded={detail !== undefined} onClick={() => expand('background', !detail)}>
          <Icon name={agents > 0 ? 'loading' : 'terminal'} tone="running" />
          <span class="clip">{summary}</span>
          <Icon name={detail ? 'chevron-down' : 'chevron-up'} tone="muted" />
        </button>
        <button class="link small fixed" onClick={() => act({ type: 'stop', agent: LEAD })}>
          {l10n.t('Stop all')}
        </button>
      </div>
      {detail && (
        <div class="list">
          <Rows group={detail.agents} />
          {detail.jobs.map(({ key: job, label }) => (
            <div class="agent line" key={job}>
              <Icon name="terminal" tone="muted" />
              <button class="label clip grow" title={l10n.t('Show output of {0}', label)} onClick={() => run('showJob', { job })}>
                {label}
              </button>
              <IconButton icon="stop-circle" label={l10n.t('Stop {0}', label)} onClick={() => run('killJob', { job })} />
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

export function Resume({ resume }: Pick<ChatView, 'resume'>): VNode | null {
  if (!resume) return null;
  return (
    <div class="banner" data-testid="resume">
      <span class="grow">{resume.reason ?? l10n.t('This work was cut short. Finished steps will not be repeated.')}</span>
      <Button onClick={() => act({ type: 'resume' })}>{l10n.t('Resume')}</Button>
    </div>
  );
}

export function Totals({ spent, demo }: { spent: ChatView['spent']; demo: boolean }): VNode {
  return (
    <div class="totals line">
      {demo && (
        <Tag title={l10n.t('A scripted model is answering. Add a real one with "Shoal: Add Model".')}>{l10n.t('demo')}</Tag>
      )}
      <span class="grow" />
      <span class="clip muted" data-testid="totals" title={l10n.t('Whole conversation: {0}', exactSpending(spent))}>
        {spending(spent)}
      </span>
    </div>
  );
}
