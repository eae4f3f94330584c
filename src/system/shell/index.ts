import { mkdir } from 'node:fs/promises';
import { constants } from 'node:os';
import { text as readAll } from 'node:stream/consumers';
import { onAbort } from '../../core/abort';
import { requireCwd } from '../../core/policy';
import { resultLimit } from '../../core/results';
import type { AgentContext } from '../../core/tool';
import type { Details } from '../../protocol/events';
import { formatDuration, messageOf } from '../../protocol/text';
import { watchForRepositories } from '../policy/planted';
import { keyVariables, type Program, scrubbedEnv, startProgram } from '../processes';
import { findSandbox } from '../sandbox';
import { warnOfNewProtected } from '../sandbox/openings';
import { fencePlan, type Plan, sandboxPlan } from '../sandbox/plan';
import { toolchainEnv } from '../sandbox/toolchains';
import { sandboxHint, tmpHint } from './hints';
import { findShell } from './interpreter';
import { Output } from './output';

export interface CommandRequest {
  command: string;
  escalate?: 'network' | 'full';
  timeoutMs?: number;
  /** Asked when the time is up. */
  spared?(): boolean;
  onOutput?(text: string): void;
}

export interface CommandResult {
  /** The bounded output, then how it ended. */
  text: string;
  /** How it ended, for a reader who has seen the output stream by. */
  ending: string;
  /** Null when it was stopped or timed out. */
  exitCode: number | null;
  details: Extract<Details, { kind: 'command' }>;
}

/** No more than a job's tail holds, so that whatever a reader misses is in the file. */
const MOST_OUTPUT_BYTES = 16_000;
const ROOM_FOR_NOTES = 700;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const INSPECT_TIMEOUT_MS = 10_000;
/** Nobody can type, page or edit. */
const UNATTENDED = { TERM: 'dumb', NO_COLOR: '1', PAGER: 'cat', GIT_PAGER: 'cat', GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0' };
/** With no network, a proxy would only swallow a command's requests to its own loopback. */
const PROXIES = ['http_proxy', 'https_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);

async function planFor(ctx: AgentContext, escalate: CommandRequest['escalate']): Promise<Plan | undefined> {
  const { preset, isolated } = ctx.rights;
  if (preset === 'read-only') return sandboxPlan(ctx, false);
  if (escalate === 'full') return undefined;
  if (preset === 'full') return isolated ? fencePlan(ctx) : undefined;
  return sandboxPlan(ctx, escalate === 'network');
}

async function launch(ctx: AgentContext, { command, escalate }: CommandRequest): Promise<{ program: Program; plan?: Plan }> {
  const { host, rights, settings, signal } = ctx;
  const cwd = requireCwd(rights);
  const [shell, wanted] = await Promise.all([
    findShell(host),
    planFor(ctx, escalate),
    mkdir(rights.scratch, { recursive: true, mode: 0o700 }),
  ]);
  const sandbox = wanted && (await findSandbox(host));
  const [plan, prefix] = sandbox && 'prefix' in sandbox ? [wanted, await sandbox.prefix(wanted)] : [undefined, []];
  const tmp = plan?.tmp ?? rights.scratch;
  const env = {
    ...scrubbedEnv(host.env, [...keyVariables(settings), ...(plan?.network === false ? PROXIES : [])]),
    ...UNATTENDED,
    TMPDIR: tmp,
    TMP: tmp,
    TEMP: tmp,
    ...(plan?.cache && (await toolchainEnv(ctx, plan.cache))),
  };
  const [first = '', ...args] = shell.words(command, prefix);
  signal.throwIfAborted();
  const unwatch = await watchForRepositories(host, plan?.writable ?? []);
  // Everything in a bubblewrap sandbox dies with its first process.
  const tidy = plan !== undefined && process.platform === 'linux';
  const started = await startProgram(first, args, { cwd, env, tidy }).catch(async (error: unknown) => {
    await unwatch();
    throw error;
  });
  started.stdin.end();
  const kill = async (): Promise<void> => {
    await started.kill();
    await unwatch().catch(() => undefined);
  };
  return { program: { ...started, kill }, plan };
}

/** Resolves when nothing of the command is left, with its exit code or with why it was cut short. */
async function outcome(
  { signal }: AgentContext,
  program: Program,
  { timeoutMs, spared }: CommandRequest,
): Promise<number | string> {
  let cutShort: string | undefined;
  const stop = (why: string): void => {
    cutShort ??= why;
    void program.kill();
  };
  const timeUp = (ms: number): void => {
    if (!spared?.()) stop(`Timed out after ${ms < 1000 ? `${ms} ms` : formatDuration(ms)}.`);
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(timeUp, Math.min(timeoutMs, LONGEST_TIMER_MS), timeoutMs);
  const undo = onAbort(signal, () => stop(messageOf(signal.reason)));
  const exit = await program.exited;
  clearTimeout(timer);
  undo();
  await program.kill();
  return cutShort ?? exit.code ?? 128 + constants.signals[exit.signal ?? 'SIGKILL'];
}

/** Runs a command as far confined as the agent's rights say. The caller has taken it through the gate. Throws only if it cannot start. */
export async function runCommand(ctx: AgentContext, request: CommandRequest): Promise<CommandResult> {
  const { conversation, agent, rights } = ctx;
  const limit = Math.min(MOST_OUTPUT_BYTES, resultLimit(conversation, agent) - ROOM_FOR_NOTES);
  const output = new Output(limit, rights.outputs, request.onOutput);
  const { program, plan } = await launch(ctx, request);
  const [end] = await Promise.all([outcome(ctx, program, request), output.take(program.stdout), output.take(program.stderr)]);
  const printed = (await output.finish()).trimEnd();
  if (plan) await warnOfNewProtected(ctx.host, plan);

  const exitCode = typeof end === 'number' ? end : null;
  const hint = plan && (sandboxHint(printed, exitCode !== 0, plan, rights) ?? tmpHint(request.command, plan));
  const notes = (...lines: (string | undefined)[]): string[] => lines.flatMap((line) => (line ? [`[${line}]`] : []));
  const lines = typeof end === 'number' ? [printed, ...notes(`exit code ${end}`, hint)] : [end, printed, ...notes(hint)];
  const scope = plan?.tmp === undefined ? 'unconfined' : plan.network ? 'network' : 'sandbox';
  return {
    text: lines.filter(Boolean).join('\n'),
    ending: notes(output.whereabouts, typeof end === 'number' ? `exit code ${end}` : end, hint).join('\n'),
    exitCode,
    details: { kind: 'command', command: request.command, exitCode, scope, outputFile: output.path },
  };
}

/** The exact output of a command of Shoal's own, if the agent could have run it unasked and it succeeds. */
export async function inspect(ctx: AgentContext, command: string): Promise<string | undefined> {
  if (ctx.rights.preset !== 'full' && 'missing' in (await findSandbox(ctx.host))) return undefined;
  const request = { command: `{ ${command}; } 2>/dev/null`, timeoutMs: INSPECT_TIMEOUT_MS };
  const { program } = await launch(ctx, request);
  program.stderr.resume();
  const [printed, end] = await Promise.all([readAll(program.stdout), outcome(ctx, program, request)]);
  return end === 0 ? printed : undefined;
}
