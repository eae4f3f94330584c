import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { JobState } from '../../protocol/state';
import { showError, withoutIcons } from '../messages';
import { runningJobs } from '../progress';
import type { Session } from '../session';
import { JobTerminal, plainText } from './job-terminal';

/** Further jobs wait for one of these to end, and meanwhile open from the tree. */
const MOST_TASKS = 5;
/** A closing window closes its terminals just before it deactivates Shoal, and must leave jobs to be resumed. */
const CLOSING_WINDOW_MS = 500;
const RESULT_SCHEME = 'shoal-job';

const nameOf = ({ job, label }: JobState): string => withoutIcons(`${label} (${job})`);

/** VS Code saves every editor before it runs a task, and an agent must not do that to the user's typing. */
function wouldSaveEditors(): boolean {
  const saves = vscode.workspace.getConfiguration('task').get('saveBeforeRun') !== 'never';
  const documents = [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments];
  return saves && documents.some(({ isDirty, isUntitled }) => isDirty && !isUntitled);
}

/** A task's terminal appears, and takes its name, a little after the task has started. */
async function terminalNamed(name: string): Promise<vscode.Terminal | undefined> {
  for (let tries = 0; tries < 50; tries++, await sleep(100)) {
    const terminal = vscode.window.terminals.find((each) => each.name === name);
    if (terminal) return terminal;
  }
  return undefined;
}

/** Shows running jobs as VS Code tasks. */
export class JobTasks implements vscode.Disposable {
  /** The jobs that hold a task's terminal, by the `job` of the task's definition. */
  readonly #tasks = new Set<string>();
  readonly #shown = new WeakSet<JobState>();
  readonly #viewers = new WeakMap<JobState, vscode.Terminal>();
  readonly #results = new Map<string, string>();
  readonly #subscriptions: vscode.Disposable;

  constructor(private readonly session: Session) {
    this.#subscriptions = vscode.Disposable.from(
      vscode.tasks.onDidEndTask(({ execution: { task } }) => {
        if (task.definition.type === 'shoal' && this.#tasks.delete(task.definition.job as string)) this.update();
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.update()),
      vscode.workspace.onDidSaveTextDocument(() => this.update()),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === RESULT_SCHEME && this.#results.delete(uri.query)),
      vscode.workspace.registerTextDocumentContentProvider(RESULT_SCHEME, {
        provideTextDocumentContent: ({ query }) => this.#results.get(query) ?? '',
      }),
    );
  }

  update(): void {
    // In Restricted Mode, a task would make VS Code ask for trust.
    if (!vscode.workspace.isTrusted || wouldSaveEditors()) return;
    for (const conversation of this.session.harness.conversations()) {
      for (const job of runningJobs(conversation)) {
        if (this.#tasks.size < MOST_TASKS && !this.#shown.has(job)) void this.#run(conversation, job);
      }
    }
  }

  async show(conversation: Conversation, job: JobState): Promise<void> {
    const key = `${conversation.id}/${job.job}`;
    if (job.end !== undefined) {
      this.#results.set(key, plainText(conversation.log.read<'job-end'>(job.end).text));
      await vscode.window.showTextDocument(vscode.Uri.from({ scheme: RESULT_SCHEME, path: `/${job.job}.log`, query: key }));
      return;
    }
    const name = nameOf(job);
    const known = this.#tasks.has(key) ? await terminalNamed(name) : this.#viewers.get(job);
    if (known && !known.exitStatus) return known.show();
    const pty = new JobTerminal(conversation, job, { interrupt: () => kill(conversation, job) });
    const viewer = vscode.window.createTerminal({ name, pty, isTransient: true });
    this.#viewers.set(job, viewer);
    viewer.show();
  }

  dispose(): void {
    this.#subscriptions.dispose();
  }

  async #run(conversation: Conversation, job: JobState): Promise<void> {
    const key = `${conversation.id}/${job.job}`;
    this.#tasks.add(key);
    this.#shown.add(job);
    const hooks = {
      exit: true,
      interrupt: () => kill(conversation, job),
      close: () => void sleep(CLOSING_WINDOW_MS).then(() => kill(conversation, job)),
    };
    const execution = new vscode.CustomExecution(async () => new JobTerminal(conversation, job, hooks));
    const task = new vscode.Task({ type: 'shoal', job: key }, vscode.TaskScope.Workspace, nameOf(job), 'Shoal', execution, []);
    task.presentationOptions = {
      reveal: vscode.TaskRevealKind.Never,
      panel: vscode.TaskPanelKind.Shared,
      focus: false,
      echo: false,
      clear: true,
      showReuseMessage: false,
    };
    try {
      await vscode.tasks.executeTask(task);
    } catch {
      // The job runs all the same, and the tree shows it.
      this.#tasks.delete(key);
    }
  }
}

function kill(conversation: Conversation, { job }: JobState): void {
  if (!conversation.log.suspended) conversation.jobs.kill(job).catch(showError);
}
