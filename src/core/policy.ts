import type { Ask } from '../protocol/events';
import { narrowest, type Preset } from '../protocol/presets';
import type { AgentState, ConversationState } from '../protocol/state';
import { lineage } from '../protocol/tree';
import type { Conversation } from './conversation';
import type { AgentContext, Effect } from './tool';

/** Paths are absolute; the policy resolves their symlinks. */
export type Access =
  | { kind: 'read' | 'write'; path: string }
  | { kind: 'command'; command: string; escalate?: 'network' | 'full'; reason?: string }
  | { kind: 'fetch'; url: string }
  | { kind: 'tool'; name: string; effect: Effect; input: unknown };

export interface Rights {
  preset: Preset;
  /** Where relative paths start. Undefined when no folder is open. */
  cwd?: string;
  /** The workspace's folders or, for an isolated agent, only its worktree. */
  roots: readonly string[];
  isolated: boolean;
  /** This agent's own temporary folder. Whoever needs it creates it. */
  scratch: string;
  /** Where long outputs are kept, which every agent of the conversation may read. */
  outputs: string;
  /** The keys of what the user has allowed for the conversation. */
  grants: ReadonlySet<string>;
}

export type Approval = Extract<Ask, { kind: 'approval' }>;
export type Decision = { verdict: 'allow' } | { verdict: 'deny'; reason: string } | { verdict: 'ask'; ask: Approval };

export interface Policy {
  decide(access: Access, ctx: AgentContext): Promise<Decision>;
  /** Saves the rule of an approval that was answered with "Always". */
  save(rule: NonNullable<Approval['rule']>, ctx: AgentContext): Promise<void>;
}

export class Refusal extends Error {
  constructor(
    message: string,
    /** What was refused, for the record. */
    readonly subject: string,
  ) {
    super(message);
  }
}

export function rightsOf({ state, harness, log }: Conversation, agent: AgentState): Rights {
  const { host, settings } = harness;
  const line = lineage(state, agent);
  const chosen = host.trusted ? (state.preset ?? settings.permissions) : 'read-only';
  const worktree = line.find(({ worktree }) => worktree?.state === 'active' || worktree?.state === 'kept')?.worktree;
  return {
    preset: line.reduce((preset, { ceiling }) => narrowest(preset, ceiling), chosen),
    cwd: worktree?.cwd ?? host.roots[0],
    roots: worktree ? [worktree.cwd] : host.roots,
    isolated: worktree !== undefined,
    scratch: log.file.scratch(agent.id),
    outputs: log.file.outputs,
    grants: state.grants,
  };
}

/** The working folder, for a tool that cannot do without one. */
export function requireCwd({ cwd }: Rights): string {
  if (cwd === undefined)
    throw new Error('No folder is open. Ask the user to open one (File > Open Folder), or answer without files.');
  return cwd;
}

/** Whether the roles of the agent and of its ancestors leave it this tool. */
export function mayUse(state: ConversationState, agent: AgentState, tool: string): boolean {
  const matches = (name: string): boolean => (name.endsWith('*') ? tool.startsWith(name.slice(0, -1)) : name === tool);
  return lineage(state, agent).every(({ tools, deniedTools }) => (tools?.some(matches) ?? true) && !deniedTools?.some(matches));
}

function subjectOf(access: Access): string {
  if (access.kind === 'command') return access.command;
  return `${access.kind} ${access.kind === 'fetch' ? access.url : access.kind === 'tool' ? access.name : access.path}`;
}

/** The one gate. */
export async function permit(ctx: AgentContext, access: Access): Promise<void> {
  const { policy } = ctx.conversation.harness;
  const decide = async (): Promise<Approval | undefined> => {
    const decision = await policy.decide(access, ctx);
    if (decision.verdict === 'deny') throw new Refusal(decision.reason, subjectOf(access));
    return decision.verdict === 'ask' ? decision.ask : undefined;
  };
  const ask = await decide();
  if (!ask) return;
  const { decision, text } = await ctx.ask(ask);
  if (decision === 'unattended') {
    const remedy = 'The user can allow it by running Shoal in a terminal, or with the setting permissions=full.';
    throw new Refusal(`Nobody is there to approve this (${ask.title}: ${ask.detail}). ${remedy}`, subjectOf(access));
  }
  if (decision === 'deny') {
    const reason = text ? `: ${text}` : '. Do not try it another way; go on without it, or say what you need.';
    throw new Refusal(`The user refused to let you ${ask.title}${reason}`, subjectOf(access));
  }
  if (decision === 'always' && ask.rule) await policy.save(ask.rule, ctx);
  // The preset may have been narrowed while the request waited.
  await decide();
}
