// Puts every call of Claude Code to Shoal's gate, whatever its own settings say.
import type { AgentContext } from '../../../../core/tool';
import { messageOf } from '../../../../protocol/text';
import type { Asking, Listener } from '../adapter';
import type { ToolInput } from './sdk';
import { accessesOf, BASIC_TOOLS, READ_ONLY_TOOLS, settled, shownName, UNFIT_TOOLS, withoutSecrets } from './tools';

const LEAST_BUDGET = 0.01;
/** The hook waits for the user. This is about the longest that a timer can be. */
const HOOK_SECONDS = 2_000_000;

type Verdict = { behavior: 'allow'; updatedInput: ToolInput } | { behavior: 'deny'; message: string };

async function answerQuestions(listener: Listener, input: ToolInput, asking: Asking): Promise<ToolInput | undefined> {
  const answers: Record<string, string> = {};
  for (const { question, options } of input.questions as { question: string; options: { label: string }[] }[]) {
    const { text } = await listener.ask({ kind: 'question', question, options: options.map(({ label }) => label) }, asking);
    if (!text) return undefined;
    answers[question] = text;
  }
  return { ...input, answers };
}

async function judge(
  ctx: AgentContext,
  listener: Listener,
  name: string,
  given: ToolInput,
  asking: Required<Asking>,
): Promise<Verdict> {
  const input = settled(ctx, name, given);
  // This can come before the message that holds the call.
  listener.call(asking.call, shownName(name), input);
  const refused = await listener.permit(await accessesOf(ctx, name, input), asking);
  const updatedInput = name === 'AskUserQuestion' ? await answerQuestions(listener, input, asking) : input;
  if (refused || !updatedInput) return { behavior: 'deny', message: refused ?? 'There is no answer. Decide for yourself.' };
  return { behavior: 'allow', updatedInput: await withoutSecrets(ctx, name, updatedInput) };
}

/**
 * A refusal has to come from a hook, since its allow rules and the user's `PermissionRequest` hooks get ahead of `canUseTool`.
 * Consent comes from `canUseTool`, so that its deny rules hold, and a call that another hook has rewritten is judged again.
 */
function gate(ctx: AgentContext, listener: Listener): object {
  const allowed = new Map<string, { input: string; verdict: Verdict }>();
  const hook = async (
    { tool_name: name, tool_input: input, tool_use_id: call }: { tool_name: string; tool_input: ToolInput; tool_use_id: string },
    _id: unknown,
    { signal }: { signal: AbortSignal },
  ): Promise<object> => {
    const verdict = await judge(ctx, listener, name, input, { call, signal }).catch((error: unknown): Verdict => ({
      behavior: 'deny',
      message: messageOf(error),
    }));
    if (verdict.behavior === 'allow') allowed.set(call, { input: JSON.stringify(input), verdict });
    const decision =
      verdict.behavior === 'allow'
        ? { permissionDecision: 'ask' }
        : { permissionDecision: 'deny', permissionDecisionReason: verdict.message };
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } };
  };
  return {
    hooks: { PreToolUse: [{ hooks: [hook], timeout: HOOK_SECONDS }] },
    async canUseTool(
      name: string,
      input: ToolInput,
      { signal, toolUseID: call }: { signal: AbortSignal; toolUseID: string },
    ): Promise<Verdict> {
      const known = allowed.get(call);
      allowed.delete(call);
      return known?.input === JSON.stringify(input) ? known.verdict : judge(ctx, listener, name, input, { call, signal });
    },
  };
}

/** Options of the SDK's `query`. */
export function confinement(ctx: AgentContext, listener: Listener): object {
  const { rights, settings, conversation } = ctx;
  return {
    ...gate(ctx, listener),
    permissionMode: 'default',
    // Its bare mode runs no hooks, and these outrank its allow rules there.
    settings: { permissions: { ask: BASIC_TOOLS } },
    settingsDelivery: 'argv',
    // A project's settings hold hooks, which would run outside the gate.
    settingSources: ['user'],
    tools: rights.preset === 'read-only' ? READ_ONLY_TOOLS : undefined,
    disallowedTools: UNFIT_TOOLS,
    // Otherwise `@path` in a brief would read a file past the gate.
    verbatimPrompts: true,
    maxBudgetUsd: Math.max(LEAST_BUDGET, settings.limits.cost - conversation.state.budget.cost),
  };
}
