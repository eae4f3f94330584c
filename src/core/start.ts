// The one way that a child starts, whoever asks and whoever waits.
import type { AgentSpec, Draft } from '../protocol/events';
import { narrowest, type Preset } from '../protocol/presets';
import type { AgentState } from '../protocol/state';
import { messageOf, oneLine } from '../protocol/text';
import { lineage } from '../protocol/tree';
import { budgetPause } from './budget';
import { aside } from './log';
import type { Role } from './plugin';
import { howToAnswer, violations } from './structured';
import type { AgentContext } from './tool';

export interface ChildRequest {
  label: string;
  prompt: string;
  mode: AgentSpec['mode'];
  /** A provider or a role. The default is `spawn`. */
  agent?: string;
  model?: string;
  isolation?: string;
  schema?: Record<string, unknown>;
  key?: string;
  phase?: string;
  ceiling?: Preset;
  /** For a provider that inherits: the last event that it knows. The default is the end of the parent's last turn. */
  forkAt?: number;
  attachments?: Draft<'message'>['attachments'];
}

interface Plan {
  spec: AgentSpec;
  role?: Role;
  native: boolean;
}

/** After an edited message, the last turn is one that the agent has forgotten, so the rewind counts as its end. */
function endOfFinishedTurns({ seq, lastTurn, rewinds }: AgentState): number {
  return Math.max(lastTurn?.seq ?? seq, rewinds.at(-1)?.seq ?? seq);
}

/** Everything about a child but its id. Throws, with what to do instead, when it cannot start. */
export async function planChild(ctx: AgentContext, request: ChildRequest): Promise<Plan> {
  const { conversation, agent: parent, settings, rights, host } = ctx;
  const { harness } = conversation;
  if (parent.depth + (host.depth ?? 0) >= settings.maxDepth) {
    throw new Error(`Subagents cannot go deeper than maxDepth, which is ${settings.maxDepth}. Do the work yourself.`);
  }
  const name = request.agent || 'spawn';
  const role = harness.subagents.get(name) ? undefined : harness.roles.get(name);
  const providerName = role ? 'spawn' : name;
  const provider = harness.subagents.get(providerName);
  if (!provider) {
    const names = [...harness.roles.list(), ...(await harness.backends())].map((each) => each.name).join(', ');
    throw new Error(`There is no agent "${providerName}". Leave "agent" out${names ? `, or use one of: ${names}` : ''}.`);
  }
  const { native = false, inherits, unconfined } = provider.capabilities;
  const ceiling = role?.ceiling ? narrowest(role.ceiling, request.ceiling) : request.ceiling;
  const preset = narrowest(rights.preset, ceiling);
  const isolation = request.isolation ?? role?.isolation;
  let model = request.model || role?.model;

  const hasToolLimits = lineage(conversation.state, parent).some(({ tools, deniedTools }) => tools ?? deniedTools);
  const refusal =
    (unconfined && preset === 'read-only' ? 'Shoal cannot confine it, and the rights here are read-only.' : undefined) ??
    (!native && hasToolLimits ? "it would not keep to this role's list of tools." : undefined) ??
    (model && !native && !provider.capabilities.model ? 'it chooses its own model, so leave "model" out.' : undefined) ??
    provider.refuse?.({ preset, model, isolation }) ??
    (await provider.unavailable?.());
  if (refusal) throw new Error(`Agent "${name}" cannot start: ${refusal}`);

  const parentIsNative = harness.isNative(parent);
  if (inherits && !parentIsNative)
    throw new Error(`${parent.label} runs on ${parent.provider}, which keeps its own context, so it cannot be forked.`);
  if (native)
    model = harness.model(model || (inherits ? '' : settings.subagent.model) || (parentIsNative ? parent.model : '')).name;
  if (isolation !== undefined) {
    const isolator = harness.isolations.get(isolation);
    if (!isolator) throw new Error(`Isolation "${isolation}" is not available. Leave "isolation" out.`);
    await isolator.check(ctx);
  }
  if (request.schema) {
    await violations(request.schema, null).catch((error: unknown) => {
      throw new Error(
        `The schema is not usable: ${error instanceof RangeError ? 'it refers to itself without end.' : messageOf(error)}`,
      );
    });
  }
  const spec: AgentSpec = {
    parent: parent.id,
    label: oneLine(request.label, 80) || oneLine(request.prompt, 60),
    provider: provider.name,
    mode: request.mode,
    key: request.key,
    phase: request.phase,
    model,
    effort: role?.effort ?? (native && model === harness.findModel(parent.model)?.name ? parent.effort : undefined),
    role: role?.name,
    tools: role?.tools,
    deniedTools: role?.deniedTools,
    ceiling,
    unconfined,
    fork: inherits ? { agent: parent.id, seq: request.forkAt ?? endOfFinishedTurns(parent) } : undefined,
    schema: request.schema,
    isolation,
  };
  return { spec, role, native };
}

export async function startChild(
  ctx: AgentContext,
  request: ChildRequest,
  origin: Pick<AgentSpec, 'call' | 'batch'> = {},
): Promise<AgentState> {
  const { conversation, host } = ctx;
  const { spec, role, native } = await planChild(ctx, request);
  if (request.mode !== 'detached') for (let pause; (pause = budgetPause(ctx, 'agent'));) await pause;
  ctx.signal.throwIfAborted();

  const agent = `a${conversation.state.agents.size}`;
  if (role?.notice && [...conversation.state.agents.values()].every((each) => each.role !== role.name)) host.warn(role.notice);
  conversation.log.append(
    { type: 'agent', agent, ...spec, ...origin },
    ...(role?.prompt ? [aside(agent, role.prompt, 'role')] : []),
    ...(spec.schema ? [aside(agent, howToAnswer(spec.schema, native), 'result')] : []),
    {
      type: 'message',
      agent,
      kind: 'brief',
      from: spec.parent,
      wake: 'now',
      text: request.prompt,
      attachments: request.attachments,
    },
  );
  return conversation.agent(agent);
}
