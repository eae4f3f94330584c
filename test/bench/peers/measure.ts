import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder, removeFolder, writeFiles } from '../../support/folders';
import { ModelRequest, startModel } from '../../support/model';
import { BYTES_PER_TOKEN, Ledger } from '../../support/model/ledger';
import type { Contender } from './contenders';
import { processTree } from './process-tree';
import type { Scenario } from './scenarios';
import { Survey, SURVEY_PROMPT } from './survey';

export type Figures = Awaited<ReturnType<typeof measure>>;

/** What providers charge for cached input, as a share of the full price. */
const CACHED_SHARE = 0.1;

function billedKb(requests: ModelRequest[]) {
  const ledger = new Ledger();
  // A copy, so that the parsed bodies are not all held at once.
  for (const { dialect, path, headers, raw } of requests) ledger.charge(new ModelRequest(dialect, path, headers, raw), []);
  const { input, cached } = ledger.total;
  return ((input - cached + cached * CACHED_SHARE) * BYTES_PER_TOKEN) / 1024;
}

function kill(pid: number) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has just ended.
  }
}

/** Runs one contender through one scenario, from the outside. `home` is kept between runs, as a user's is. */
export async function measure(contender: Contender, scenario: Scenario, home: string, timeoutMs: number) {
  const workspace = makeFolder();
  const survey = new Survey(scenario, contender.vocabulary, workspace);
  writeFiles(workspace, survey.files);
  execFileSync('git', ['init', '-q', workspace]);
  const model = await startModel(survey.script, { strict: false, pace: scenario.pace });
  const { command, args, env, drive } = await contender.launch({ model, home, workspace, prompt: SURVEY_PROMPT });

  const launchedAt = performance.now();
  const child = spawn(command, args, {
    cwd: workspace,
    env: { PATH: process.env.PATH, HOME: home, PWD: workspace, LANG: 'C.UTF-8', ...env },
  });
  const exited = once(child, 'exit');
  let lastWords = '';
  child.stderr.on('data', (text) => (lastWords = `${lastWords}${text}`.slice(-500)));
  child.stdout.resume();
  if (drive) drive(child);
  else child.stdin.end();

  try {
    const failure = await Promise.race([
      survey.merged,
      exited.then(() => 'exited early'),
      sleep(timeoutMs, 'timed out', { ref: false }),
    ]);
    if (failure) throw new Error(`${command} ${failure}: ${lastWords}`);
    const processes = processTree(child.pid!);
    const [first, last] = [survey.leadRequests[0]!, survey.leadRequests.at(-1)!];
    return {
      startMs: first.startedAt - launchedAt,
      wallMs: last.startedAt - first.startedAt,
      overheadMs: last.startedAt - first.startedAt - survey.floorMs,
      cpuMs: processes.reduce((total, { cpuMs }) => total + cpuMs, 0),
      peakMb: processes.reduce((total, { peakMb }) => total + peakMb, 0),
      leadRequests: survey.leadRequests.length,
      billedKb: billedKb(model.requests),
    };
  } finally {
    if ((child.exitCode ?? child.signalCode) === null) for (const { pid } of processTree(child.pid!)) kill(pid);
    await Promise.allSettled([exited]);
    await removeFolder(workspace);
    await model.close();
  }
}
