import type { Plugin } from '../../../core/plugin';
import type { Settings } from '../../../protocol/settings';
import { findClaudeSdk } from '../../../system/claude-sdk';
import { type Backend, type Program, registerBackend } from './backend';

type Named = Pick<Backend, 'name' | 'program' | 'install' | 'advice'>;

function named(name: keyof Settings['backends'], command: string, install: string, advice: string): Named {
  return {
    name,
    program: ({ backends }) => ({ ...backends[name], command: backends[name].command ?? command }),
    install: `${install}, or give its absolute path in the setting backends.${name}.command.`,
    advice: `${advice}, then send this agent a message to try again.`,
  };
}

export const codex: Plugin = (ctx) =>
  registerBackend(ctx, {
    ...named('codex', 'codex', 'Install Codex', 'Check that "codex" works in a terminal and is up to date'),
    title: 'Codex',
    description: "OpenAI's Codex, with its own model and tools. Sees only its prompt.",
    capabilities: { model: true },
    credentials: /^(CODEX_|(AZURE_)?OPENAI_)/,
    sandboxed: true,
    load: async () => (await import('./codex/session')).openCodex,
  });

export const claudeCode: Plugin = (ctx) =>
  registerBackend(ctx, {
    ...named('claude-code', 'claude', 'Install Claude Code', 'Check that "claude" works in a terminal and is up to date'),
    title: 'Claude Code',
    description: "Anthropic's Claude Code, with its own model and tools. Sees only its prompt.",
    capabilities: { model: true },
    credentials: /^(ANTHROPIC_|CLAUDE_)/,
    lacks: (settings, host) =>
      findClaudeSdk(settings, host)
        ? undefined
        : `The Claude Agent SDK is not installed. Run "Shoal: Install the Claude Agent SDK", or: npm install --prefix "${host.dataDir}" @anthropic-ai/claude-agent-sdk`,
    load: async () => (await import('./claude-code/session')).openClaudeCode,
  });

export const dsh: Plugin = (ctx) =>
  registerBackend(ctx, {
    ...named('dsh', 'dsh', 'Install DeepSeek Harness', 'Check that "dsh --profile sdk" starts, which needs Node 22.19'),
    title: 'DeepSeek Harness',
    description: 'DeepSeek Harness, with its own model and tools. Sees only its prompt.',
    capabilities: { model: true },
    credentials: /^(DEEPSEEK_|DSH_)/,
    sandboxed: true,
    admit: async (child) => (await import('./dsh/confinement')).admitDsh(child),
    load: async () => (await import('./dsh/session')).openDsh,
  });

export const shoal: Plugin = (ctx) =>
  registerBackend(ctx, {
    ...named('shoal', process.execPath, 'Leave that setting out', 'Check the setting backends.shoal'),
    title: 'The second Shoal',
    description: 'A second Shoal in its own process, with its own settings. Sees only its prompt.',
    capabilities: { model: true },
    sandboxed: true,
    load: async () => (await import('./shoal')).openShoal,
  });

function acpAgent(name: string, initial: Program): Backend {
  return {
    name,
    title: `The agent "${name}"`,
    description: 'An outside agent, with its own model, tools and rights. Sees only its prompt.',
    capabilities: { unconfined: true },
    install: `Install it, or give its absolute path in the setting acpAgents.${name}.command.`,
    advice: `Check that the command in the setting acpAgents.${name} serves ACP on stdio, then send this agent a message to try again.`,
    program: ({ acpAgents }) => acpAgents[name] ?? initial,
    worksElsewhere: ({ acpAgents }) => acpAgents[name]?.cwd !== undefined,
    load: async () => (await import('./acp/agent')).openAcpAgent,
  };
}

/** One provider for each entry of the `acpAgents` setting. */
export const acp: Plugin = (ctx) => {
  const undos = new Map<string, () => Promise<void>>();
  const update = (): void => {
    const agents = new Map(Object.entries(ctx.settings.acpAgents));
    for (const [name, undo] of undos) if (!agents.has(name) && undos.delete(name)) void undo();
    for (const [name, program] of agents) if (!undos.has(name)) undos.set(name, registerBackend(ctx, acpAgent(name, program)));
  };
  update();
  ctx.onChange(update);
  return async () => void (await Promise.all([...undos.values()].map((undo) => undo())));
};
