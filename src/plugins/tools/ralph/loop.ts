import { Journal } from '../../../core/journal';
import { describeOutcome } from '../../../core/results';
import type { ToolContext, ToolResult } from '../../../core/tool';
import type { Ended } from '../../../protocol/events';
import { hasFailed } from '../../../protocol/outcomes';
import type { Handoff, Round } from '../../../protocol/run-events';
import { messageOf, oneLine, plural } from '../../../protocol/text';
import { runCommand } from '../../../system/shell';
import { DEFAULT_TIMEOUT_MS } from '../../../system/shell/timeout';
import { Corrections } from './corrections';
import { briefFor, carryForward, describeCheck, describeHandoff, HANDOFF_SCHEMA } from './handoff';
import type { RalphInput } from './index';
import { digestWorkspace, isStalled, MOST_IDLE_ROUNDS } from './stall';

const GO_ON = 'Go on';
const STOP = 'Stop';

interface Ending {
  status: 'complete' | 'blocked' | 'out of rounds' | 'no progress' | 'failed' | 'stopped';
  reason?: string;
}

/** Each step is logged as its round's progress, and skipped when the log has it, so a resumed loop takes this same path. */
class Loop {
  readonly #corrections: Corrections;
  /** The files that rounds wrote with tools, which count as the workspace even where git ignores them. */
  readonly #written = new Set<string>();

  constructor(
    private readonly task: { objective: string; maxRounds: number; check?: string },
    private readonly ctx: ToolContext,
    private readonly journal: Journal,
    private readonly rounds: readonly Round[],
  ) {
    this.#corrections = new Corrections(ctx);
  }

  async run(): Promise<Ending> {
    const { check, maxRounds } = this.task;
    for (let number = 1; number <= maxRounds; number++) {
      const ended = await this.#work(number);
      if (ended.outcome !== 'done') {
        const reason = `Round ${number}${hasFailed(ended) ? ', on its second try too,' : ''} ${describeOutcome(ended)}`;
        return { status: hasFailed(ended) ? 'failed' : 'stopped', reason };
      }
      for (const file of ended.evidence.files) this.#written.add(file);
      if (!this.#round(number).handoff) await this.#takeHandoff(number, ended.value as Handoff);
      const status = this.#round(number).handoff?.status;
      if (status === 'blocked') return { status };
      if (check && !this.#round(number).check) await this.#check(number, check);
      if (status === 'complete' && (!check || this.#round(number).check?.passed)) return { status };
      if (isStalled(this.rounds.slice(0, number)) && !(number < maxRounds && (await this.#mayGoOn(number)))) {
        return { status: 'no progress', reason: `${this.#idleness()}.` };
      }
    }
    return { status: 'out of rounds' };
  }

  async #work(number: number): Promise<Ended> {
    const first = await this.#attempt(number, `Round ${number}`);
    return hasFailed(first) ? this.#attempt(number, `Round ${number}, second try`) : first;
  }

  async #attempt(number: number, label: string): Promise<Ended> {
    const logged = this.rounds[number - 1];
    const before = logged?.before ?? (await this.#digest());
    const identity = `round-${number}`;
    const prompt = (): string =>
      briefFor({ ...this.task, round: number, previous: this.rounds[number - 2], corrections: this.#corrections.list() });
    const child =
      this.journal.claim(identity) ?? (await this.journal.start(identity, { label, prompt: prompt(), schema: HANDOFF_SCHEMA }));
    if (logged?.agent !== child.id) this.ctx.progress({ kind: 'round', round: number, agent: child.id, before });
    return this.journal.wait(child);
  }

  async #takeHandoff(number: number, given: Handoff): Promise<void> {
    const handoff = carryForward(given, this.rounds[number - 2]?.handoff);
    const round = this.#round(number);
    this.ctx.progress({ ...round, handoff, changed: (await this.#digest()) !== round.before });
    this.ctx.output(`Round ${number}: ${handoff.status}. ${oneLine(handoff.summary, 200)}\n`);
  }

  async #check(number: number, command: string): Promise<void> {
    const { ctx } = this;
    ctx.signal.throwIfAborted();
    await ctx.permit({ kind: 'command', command });
    const { text, exitCode } = await runCommand(ctx, {
      command,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      onOutput: (output) => ctx.output(output),
    });
    // A check that was stopped has no result.
    ctx.signal.throwIfAborted();
    ctx.progress({ ...this.#round(number), check: { passed: exitCode === 0, output: text } });
  }

  async #mayGoOn(number: number): Promise<boolean> {
    const question = `${this.#idleness()}. Go on with "${oneLine(this.task.objective, 100)}"? Anything else that you type goes to the next round.`;
    const { decision, text = '' } = await this.ctx.ask({ kind: 'question', question, options: [GO_ON, STOP] });
    const answer = text.trim();
    if (decision !== 'allow' || /^(stop|no?|停止?)[.!。]?$/i.test(answer)) return false;
    this.ctx.progress({ ...this.#round(number), extended: { advice: answer === GO_ON ? undefined : answer } });
    return true;
  }

  #idleness(): string {
    const what = this.task.check ? "neither the workspace nor the check's result" : 'nothing in the workspace';
    return `${MOST_IDLE_ROUNDS} rounds in a row changed ${what}`;
  }

  #digest(): Promise<string> {
    return digestWorkspace(this.ctx, this.#written);
  }

  #round(number: number): Round {
    const round = this.rounds[number - 1];
    if (!round) throw new Error(`Round ${number} is missing from the log.`);
    return round;
  }
}

export async function runRalph(input: RalphInput, ctx: ToolContext): Promise<ToolResult> {
  const { objective, maxRounds = ctx.settings.ralph.maxRounds } = input;
  const task = { objective, maxRounds, check: input.check || undefined };
  const { runs } = ctx.conversation.state;
  if (!runs.has(ctx.call)) ctx.progress({ kind: 'ralph', ...task });
  const rounds = runs.get(ctx.call)?.rounds ?? [];
  const journal = new Journal(ctx);
  const { status, reason } = await new Loop(task, ctx, journal, rounds)
    .run()
    .catch((error: unknown): Ending => ({ status: ctx.signal.aborted ? 'stopped' : 'failed', reason: messageOf(error) }));
  const { record } = await journal.close();
  ctx.progress({ kind: 'end', status });

  const last = rounds.findLast(({ handoff }) => handoff);
  const parts = [
    `ralph: ${status} after ${plural(rounds.length, 'round')}.${reason ? ` ${reason}` : ''}`,
    status === 'complete' && !task.check && "There was no check, so completion is the worker's own claim.",
    task.check && last?.check && describeCheck(task.check, last.check),
    last?.handoff && `Last handoff (round ${last.round}):\n${describeHandoff(last.handoff)}`,
    record,
  ];
  return { text: parts.filter(Boolean).join('\n'), error: status === 'failed' || status === 'stopped' };
}
