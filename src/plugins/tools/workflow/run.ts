import { Journal } from '../../../core/journal';
import type { ToolContext, ToolResult } from '../../../core/tool';
import { parseJson } from '../../../protocol/json';
import { isTooDeep, MOST_LEVELS, TOO_DEEP } from '../../../protocol/nesting';
import { messageOf, oneLine, plural } from '../../../protocol/text';
import { AgentCalls, MOST_AGENTS } from './agent-calls';
import { Engine } from './engine';
import type { WorkflowInput } from './index';
import { type Ending, report } from './report';

const MOST_TITLE_CHARS = 80;

/** Models often send `args` as JSON text, and a loop over that would start an agent for each character. */
function unquoted(args: unknown, script: string): unknown {
  if (typeof args !== 'string' || !/^\s*[[{]/.test(args) || /JSON\.parse\(\s*args\b/.test(script)) return args;
  return parseJson(args) ?? args;
}

/** A script that did not wait for its work must not pass for one that found nothing. */
function endingOf(json: string | undefined, { answered, unanswered }: AgentCalls): Ending {
  const remedy = 'Await every agent() and return the result. If the work is in a function, end with "return await main()".';
  if (unanswered > 0 && (answered === 0 || json === undefined))
    return { status: 'failed', error: `It ended without waiting for ${plural(unanswered, 'agent')}. ${remedy}` };
  if (answered === 0 && json === undefined)
    return { status: 'failed', error: `It started no agent and returned nothing. ${remedy}` };
  return { status: 'done', json, unanswered };
}

/** Runs the script from its start, also after a crash: the journal then answers the calls that it has seen before. */
export async function runWorkflow({ script, meta, args: given }: WorkflowInput, ctx: ToolContext): Promise<ToolResult> {
  const args = unquoted(given, script);
  if (isTooDeep(args)) throw new Error(`args ${TOO_DEEP}.`);
  const journal = new Journal(ctx);
  const name = oneLine(meta.name, MOST_TITLE_CHARS) || 'workflow';
  ctx.progress({ kind: 'workflow', name, description: oneLine(meta.description ?? '', 300), script });
  const { at } = ctx.conversation.log.read(ctx.call);
  const engine = new Engine({ script, args, at, mostAgents: MOST_AGENTS, mostLevels: MOST_LEVELS }, ctx.signal);
  const dropped: string[] = [];
  const ending = await drive(engine, new AgentCalls(ctx, journal), ctx, dropped).catch((error: unknown): Ending => ({
    status: ctx.signal.aborted ? 'stopped' : 'failed',
    error: messageOf(error),
  }));
  const [children] = await Promise.all([journal.close(), engine.dispose()]);
  const { status, text } = report(ctx, { name, ending, dropped, ...children });
  ctx.progress({ kind: 'end', status });
  return { text, error: status !== 'done' };
}

async function drive(engine: Engine, calls: AgentCalls, ctx: ToolContext, dropped: string[]): Promise<Ending> {
  const announce = (phase: string): string => {
    const title = oneLine(phase, MOST_TITLE_CHARS);
    if (title && !ctx.conversation.state.runs.get(ctx.call)?.phases.includes(title)) {
      ctx.progress({ kind: 'phase', title });
      ctx.output(`Phase: ${title}\n`);
    }
    return title;
  };
  for (let effects = await engine.begin(); ; effects = await engine.reply(await calls.next())) {
    for (const effect of effects) {
      switch (effect.kind) {
        case 'agent':
          calls.add(effect.id, { ...effect.call, phase: announce(effect.call.phase ?? '') || undefined });
          break;
        case 'phase':
          announce(effect.title);
          break;
        case 'log':
          ctx.progress(effect);
          ctx.output(`${effect.message}\n`);
          break;
        case 'dropped':
          dropped.push(effect.error);
          break;
        case 'returned':
          return endingOf(effect.json, calls);
        case 'failed':
          return { status: 'failed', error: effect.error };
      }
    }
  }
}
