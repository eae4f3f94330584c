// What the harness tells an agent about its situation, in messages, so that the system prompt can stay the same for all.
import type { Context } from '../protocol/context';
import type { Preset } from '../protocol/presets';
import { messageOf, oneLine } from '../protocol/text';
import { abortable } from './abort';
import { aside } from './log';
import type { Section } from './plugin';
import type { AgentContext } from './tool';

const RIGHTS: Record<Preset, string> = {
  'read-only': 'read-only: you cannot change files, and commands cannot write.',
  workspace: 'you may change the workspace. Commands run sandboxed, without network.',
  full: 'full, with no sandbox.',
};

function identity({ agent }: AgentContext, mayDelegate: boolean): string {
  const depth = mayDelegate ? '' : ' You cannot start subagents.';
  if (!agent.parent) return depth.trim();
  const who = agent.fork
    ? `You are ${agent.id}, a fork of ${agent.parent}. Anything above is its conversation, for reference: its requests and subagents are not yours. Do only the one task below.`
    : `You are subagent ${agent.id}, working for ${agent.parent}. Do your task yourself unless it is large.`;
  return `${who} Your last message is your result, so make it complete.${depth}`;
}

function environment({ rights }: AgentContext): string {
  const others = rights.roots.slice(1);
  const folder =
    rights.cwd === undefined
      ? 'No folder is open.'
      : `Working folder: ${rights.cwd}${rights.isolated ? ' (a git worktree; work only here)' : ''}`;
  const now = new Date();
  const today = new Date(now.getTime() - 60_000 * now.getTimezoneOffset()).toISOString().slice(0, 10);
  return [
    folder,
    ...(others.length ? [`Other folders: ${others.join(', ')}`] : []),
    `${process.platform}, ${today}. Rights: ${RIGHTS[rights.preset]}`,
  ].join('\n');
}

/** Children get only the names, since most never delegate. */
async function choices({ conversation, agent, rights }: AgentContext): Promise<string> {
  const { harness } = conversation;
  const backends = (await harness.backends()).filter(
    ({ capabilities }) => !(capabilities.unconfined && rights.preset === 'read-only'),
  );
  const kinds = [...harness.roles.list(), ...backends];
  if (kinds.length === 0) return '';
  if (agent.parent) return `Values for "agent": ${kinds.map(({ name }) => name).join(', ')}`;
  return `Values for "agent":\n${kinds.map(({ name, description }) => `- ${name}: ${oneLine(description, 400)}`).join('\n')}`;
}

async function situation(ctx: AgentContext): Promise<Section[]> {
  const mayDelegate = ctx.agent.depth + (ctx.host.depth ?? 0) < ctx.settings.maxDepth;
  const parts = [environment(ctx), identity(ctx, mayDelegate), mayDelegate ? await choices(ctx) : ''];
  return [{ name: 'situation', text: parts.filter(Boolean).join('\n') }];
}

/** A source that fails is reported, and holds nothing up. */
async function tolerate<T>(ctx: AgentContext, name: string, work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await abortable(Promise.resolve(work()), ctx.signal);
  } catch (error) {
    ctx.signal.throwIfAborted();
    ctx.host.warn(`${name}: ${messageOf(error)}`);
    return undefined;
  }
}

export async function prepareSources(ctx: AgentContext): Promise<void> {
  const { harness } = ctx.conversation;
  await harness.plugins.loaded();
  harness.forgetBackends();
  await Promise.all(harness.context.list().map((source) => tolerate(ctx, source.name, () => source.prepare?.(ctx))));
}

/** Puts new or changed sections in the agent's inbox. `paths` is empty at the start of a turn. */
export async function brief(ctx: AgentContext, context: Context, paths: readonly string[]): Promise<void> {
  const { harness, log } = ctx.conversation;
  const sources = harness.context.list().map((source) => tolerate(ctx, source.name, () => source.sections?.(ctx, paths)));
  const sections = (await Promise.all([...sources, paths.length === 0 ? situation(ctx) : []])).flatMap((each) => each ?? []);
  const known = (name: string): string | undefined => {
    const unread = ctx.agent.inbox.findLast(({ section }) => section === name);
    return unread ? log.read<'message'>(unread.seq).text : context.sections.get(name)?.text;
  };
  const news = [...new Map(sections.map(({ name, text }) => [name, text]))].filter(([name, text]) => known(name) !== text);
  if (news.length === 0) return;
  log.append(...news.map(([section, text]) => aside(ctx.agent.id, text, section)));
}
