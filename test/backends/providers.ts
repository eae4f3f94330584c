// Every provider, with what its model has to call to run a command or write a file.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { CACHE } from '../../scripts/lib/editors.mjs';
import type { ChildRequest } from '../../src/core/start';
import { parseSettings } from '../../src/protocol/settings';
import { saveRule } from '../../src/system/policy/rules';
import { useFolder } from '../support/fixtures';
import { removeFolder } from '../support/folders';
import { useHarness, type SetupOptions } from '../support/harness';
import { byTag, call, think, type Call, type Script } from '../support/model';
import { peerSettings } from './peers';

export interface Tools {
  run(command: string): Call;
  /** A command that needs the user's approval. */
  escalate(command: string): Call;
  write(path: string, line: string): Call;
}

const description = 'A scripted command';
const justification = 'The test needs it';

const shoal: Tools = {
  run: (command) => call('bash', { command, description }),
  escalate: (command) => call('bash', { command, description, escalate: 'full' }),
  write: (file_path, line) => call('write', { file_path, content: `${line}\n` }),
};

export const PROVIDERS = {
  spawn: shoal,
  fork: shoal,
  shoal,
  codex: {
    run: (cmd) => call('exec_command', { cmd, login: false, yield_time_ms: 30_000 }),
    escalate: (cmd) => call('exec_command', { cmd, login: false, justification, sandbox_permissions: 'require_escalated' }),
    write: (path, line) =>
      call('exec_command', { cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch\nEOF` }),
  },
  'claude-code': {
    run: (command) => call('Bash', { command, description }),
    escalate: (command) => call('Bash', { command, description }),
    write: (file_path, line) => call('Write', { file_path, content: `${line}\n` }),
  },
  dsh: {
    ...shoal,
    escalate: (command) => call('bash', { command, description, justification, sandbox_permissions: 'danger-full-access' }),
  },
  opencode: {
    run: shoal.run,
    escalate: shoal.run,
    write: (filePath, line) => call('write', { filePath, content: `${line}\n` }),
  },
} satisfies Record<string, Tools>;

export type ProviderName = keyof typeof PROVIDERS;
type Table = Parameters<typeof byTag>[0];

export function scriptOf(table: Table): Script {
  return async (request) => {
    // opencode also asks for a title.
    if (request.tools.length === 0) return 'A title';
    const reply = await byTag(table)(request);
    // dsh sends reasoning back only if there was some, and DeepSeek insists on it.
    return request.body.model === 'deepseek-v4-flash' ? [think('Hm.'), reply].flat() : reply;
  };
}

/** The live processes that have this text in their command line or environment. */
export function processesWith(text: string) {
  return readdirSync('/proc')
    .filter(Number)
    .flatMap((pid) => {
      try {
        const [command, env] = ['cmdline', 'environ'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8')) as [
          string,
          string,
        ];
        return (command + env).includes(text) ? [{ pid: Number(pid), command: command.split('\0'), env }] : [];
      } catch {
        return [];
      }
    });
}

/** A command that does not end by itself, and that no other test runs. */
export function endlessCommand() {
  const seconds = `600.${process.hrtime.bigint()}`;
  return {
    // Claude Code refuses a command that starts with a long `sleep`.
    text: `true && sleep ${seconds}`,
    isRunning: () => processesWith(seconds).some(({ command }) => command[0]!.endsWith('sleep')),
  };
}

/** dsh's own sandbox leaves /tmp open. */
export function useFolderOutsideTmp() {
  const folder = mkdtempSync(join(CACHE, 'outside-'));
  onTestFinished(() => removeFolder(folder));
  return folder;
}

/** The assembled product with all the real agents set up. `processes` lists what it has started. */
export async function useBackends(
  agent: string,
  table: Table,
  options: SetupOptions & { apiKey?: string; unapproved?: boolean; peersHome?: string } = {},
) {
  const mark = randomUUID();
  const world = await useHarness(scriptOf(table), {
    host: { interactive: true },
    ...options,
    env: { TEST_MARK: mark, ...options.env },
  });
  const { harness, conversation, model } = world;
  const { peersHome = useFolder() } = options;
  const peers = peerSettings({ origin: model.origin, apiKey: options.apiKey ?? model.apiKey, home: peersHome });
  const settings = [peers, options.settings ?? []].flat();
  harness.refresh(parseSettings(...settings));
  if (!options.unapproved) await saveRule(harness.host, { key: 'tool DeepSeek Harness with network access', label: 'dsh' });

  const start = async (prompt: string, more: Partial<ChildRequest> = {}) =>
    (await conversation.start({ label: 'Child', agent, prompt, ...more })).id;
  const ended = async (id: string) => {
    await conversation.idle();
    return conversation.result(id)!;
  };
  return {
    ...world,
    peersHome,
    settings,
    start,
    ended,
    run: async (prompt: string, more?: Partial<ChildRequest>) => ended(await start(prompt, more)),
    /** The requests that work on a task. */
    from: (tag: string) => model.from(tag).filter(({ tools }) => tools.length > 0),
    asked: (tag: string) => model.waitFor((request) => request.tag === tag && request.tools.length > 0),
    processes: () => processesWith(mark),
  };
}
