// Every harness runs with its own prompt and tools. Only its limit on children is raised.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { assetPath } from '../../../src/system/assets';
import { call, type ScriptedModel } from '../../support/model';
import { SHOAL_VOCABULARY, type Vocabulary } from './survey';

interface Task {
  model: ScriptedModel;
  home: string;
  workspace: string;
  prompt: string;
}

interface Launch {
  command: string;
  args: string[];
  env: Record<string, string>;
  /** For a program that takes its prompt on stdin. */
  drive?(child: ChildProcessWithoutNullStreams): void;
}

export interface Contender {
  vocabulary: Vocabulary;
  launch(task: Task): Promise<Launch>;
}

const MANY = '100000';

/** Loading this module installs the peers, which a run of Shoal alone does not need. */
async function peer(
  name: 'claude-code' | 'codex' | 'dsh' | 'opencode',
  { model, home }: Task,
  args: string[],
  env = {},
): Promise<Launch> {
  const { offline } = await import('../../backends/peers');
  const program = offline[name]({ origin: model.origin, apiKey: model.apiKey, home });
  return { command: program.command, args: [...program.args, ...args], env: { ...program.env, ...env } };
}

const shoal: Contender = {
  vocabulary: SHOAL_VOCABULARY,
  launch: async ({ model, home, prompt }) => ({
    command: process.execPath,
    args: [assetPath('cli.js'), 'run', '--set', `limits.agents=${MANY}`, prompt],
    env: { ...model.env, SHOAL_HOME: join(home, '.shoal') },
  }),
};

const claude: Contender = {
  vocabulary: {
    read: (file_path) => call('Read', { file_path }),
    delegate: (description, prompt) => call('Agent', { description, prompt, subagent_type: 'general-purpose' }),
  },
  launch: (task) =>
    peer('claude-code', task, ['-p', task.prompt, '--permission-mode', 'default'], {
      CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: MANY,
      CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY: MANY,
    }),
};

const AGENT_TOOLS = { namespace: 'multi_agent_v1' };

/** Codex has no tool for reading, so it uses its shell, and here without the cost of a sandbox. */
const codex: Contender = {
  vocabulary: {
    read: (path) => call('exec_command', { cmd: `cat '${path}'`, login: false }),
    delegate: (_, message) => call('spawn_agent', { message }, AGENT_TOOLS),
    wait({ allResults }, pending) {
      const ids = allResults.flatMap((result) => /"agent_id":"(.+?)"/.exec(result)?.[1] ?? []);
      return call('wait_agent', { targets: pending.map((child) => ids[child]), timeout_ms: 600_000 }, AGENT_TOOLS);
    },
  },
  async launch(task) {
    const launch = await peer('codex', task, ['exec', '--sandbox', 'danger-full-access', task.prompt]);
    appendFileSync(join(launch.env.CODEX_HOME!, 'config.toml'), `\n[agents]\nmax_concurrent_threads_per_session = ${MANY}\n`);
    return launch;
  },
};

/** Its one-shot command exits before background children end, so it is driven through its SDK server. */
const dsh: Contender = {
  vocabulary: SHOAL_VOCABULARY,
  launch: async (task) => ({
    ...(await peer('dsh', task, ['--profile', 'sdk'])),
    drive({ stdin, stdout }) {
      const request = (method: string, params: object) =>
        stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: method, method, params })}\n`);
      stdout.once('data', () =>
        request('session/prompt', { sessionId: randomUUID(), contentBlocks: [{ type: 'text', text: task.prompt }] }),
      );
      request('initialize', { cwd: task.workspace, provider: 'deepseek-official', model: 'deepseek-v4-flash' });
    },
  }),
};

const opencode: Contender = {
  vocabulary: {
    read: (filePath) => call('read', { filePath }),
    delegate: (description, prompt) => call('task', { description, prompt, subagent_type: 'general' }),
  },
  launch: (task) => peer('opencode', task, ['run', '--title', 'Survey', task.prompt]),
};

export const contenders = { shoal, claude, codex, dsh, opencode };
