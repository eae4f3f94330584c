import * as vscode from 'vscode';
import { registerCommand } from '../commands/register';
import { showError } from '../messages';
import type { Session } from '../session';
import { throttle } from '../throttle';
import type { JobTasks } from './job-tasks';

/** A job that is over sooner than this gets no terminal. */
const SETTLE_MS = 200;

export function register(session: Session): vscode.Disposable {
  let loading: Promise<JobTasks> | undefined;
  const load = (): Promise<JobTasks> => (loading ??= import('./job-tasks').then(({ JobTasks }) => new JobTasks(session)));
  const update = throttle(SETTLE_MS, () => void load().then((tasks) => tasks.update(), showError));
  return vscode.Disposable.from(
    update,
    session.onEvent(({ conversation, event }) => {
      if (event.type === 'job' || (event.type === 'resumed' && conversation.state.jobs.size > 0)) update();
    }),
    registerCommand(session, 'showJob', async (target) => {
      const { conversation } = session;
      const { chooseJob } = await import('../commands/choose');
      const job = await chooseJob(conversation, target, [...conversation.state.jobs.values()].reverse());
      if (job) await (await load()).show(conversation, job);
    }),
    { dispose: () => void loading?.then((tasks) => tasks.dispose()) },
  );
}
