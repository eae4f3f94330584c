// A whole tree as Markdown. It needs no editor.
import { setImmediate as breathe } from 'node:timers/promises';
import type { Conversation } from '../../core/conversation';
import type { Event } from '../../protocol/events';
import type { AgentState } from '../../protocol/state';
import { formatCost, formatDuration, formatTokens } from '../../protocol/text';
import { descendants, elapsedMs, statusOf } from '../../protocol/tree';

const EVENTS_PER_BREATH = 500;

const escaped = (text: string): string => text.replace(/[\\`*_[\]<>#|&!]/g, '\\$&');

function fenced(text: string, language = ''): string {
  const longest = [...text.matchAll(/`+/g)].reduce((most, [run]) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

/**
 * Inside a quote, a fence that a model left open ends with the message.
 * One with an image or HTML is fenced whole, so that a preview fetches nothing.
 */
function quoted(text: string): string {
  return /!\[|<[a-z!/?]/i.test(text) ? fenced(text, 'markdown') : text.trim().replace(/\r\n?/g, '\n').replace(/^/gm, '> ');
}

const folded = (summary: string, body: string): string => `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;

function blocksOf({ log, state }: Conversation, agent: AgentState, event: Event): string[] {
  switch (event.type) {
    case 'message': {
      if (event.kind === 'context') return [];
      const speaker = { user: 'User', brief: 'Brief', notice: 'Notice', agent: `From ${event.from}` }[event.kind];
      const attached = (event.attachments ?? []).flatMap(({ label, text }) => [`Attached: ${escaped(label)}`, fenced(text)]);
      return [`**${speaker}**`, quoted(event.text), ...attached, ...(event.images ?? []).map(() => 'Attached: an image')];
    }
    case 'output':
      return [
        ...(event.reasoning ? [folded('Reasoning', fenced(event.reasoning))] : []),
        ...(event.text?.trim() ? [`**${escaped(agent.label)}**`, quoted(event.text)] : []),
        ...(event.call ? [`**Call ${event.seq}: ${escaped(event.call.name)}**`, fenced(event.call.args, 'json')] : []),
      ];
    case 'result': {
      const children = state.started.get(event.call) ?? [];
      const links = children.length > 0 ? [`Subagents: ${children.map((id) => `[${id}](#${id})`).join(', ')}`] : [];
      return [folded(`${event.error ? 'Error from' : 'Result of'} call ${event.call}`, fenced(event.text)), ...links];
    }
    case 'answered': {
      const { ask } = log.read<'asked'>(event.request);
      return ask.kind === 'approval' ? [`_Asked to ${escaped(ask.title)}: ${event.answer.decision}._`] : [];
    }
    case 'compacted':
      return ['_The context was compacted here._'];
    case 'ended':
      return event.outcome === 'done' ? [] : [`_Ended: ${event.outcome}._`, ...(event.error ? [quoted(event.error)] : [])];
    default:
      return [];
  }
}

/** An outline, then each agent's transcript, depth first. */
export async function toMarkdown(conversation: Conversation): Promise<string> {
  const { state, log, lead } = conversation;
  const agents = [lead, ...descendants(state, lead)];
  const outline = agents.map((agent) => {
    const facts = [
      statusOf(state, agent),
      escaped(agent.lastStep?.model ?? agent.provider),
      formatDuration(elapsedMs(state, agent, Date.now())),
      `${formatTokens(agent.spent.input + agent.spent.output)} tokens`,
      formatCost(agent.spent) ?? 'unknown cost',
    ];
    return `${'  '.repeat(agent.depth)}- [${escaped(agent.label)}](#${agent.id}): ${facts.join(', ')}`;
  });
  const blocks = [`# ${escaped(state.title)}`, outline.join('\n')];
  let read = 0;
  for (const agent of agents) {
    blocks.push(`## <a id="${agent.id}"></a>${escaped(agent.label)} (${agent.id})`);
    for (const seq of log.history(agent)) {
      blocks.push(...blocksOf(conversation, agent, log.read(seq)));
      if (++read % EVENTS_PER_BREATH === 0) await breathe();
    }
  }
  return `${blocks.join('\n\n')}\n`;
}
