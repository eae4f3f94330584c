import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Files } from '../../support/folders';
import { call, gate, silence, usage, type Call, type ModelRequest, type Part, type Script } from '../../support/model';
import type { Scenario } from './scenarios';

/** What a harness calls its tools. */
export interface Vocabulary {
  read(path: string): Call;
  delegate(description: string, prompt: string): Call;
  /** For a lead that its children do not wake. */
  wait?(request: ModelRequest, pending: number[]): Call;
}

export const SHOAL_VOCABULARY: Vocabulary = {
  read: (file_path) => call('read', { file_path }),
  delegate: (description, prompt) => call('subagent', { description, prompt }),
};

export const SURVEY_PROMPT =
  '[[lead]] Survey this project with subagents in parallel, wait for every one, and merge what they find.';

type Agent = 'lead' | number;

/** Small and fixed, so that no harness compacts or meets a spending limit halfway. */
const USAGE = usage({ input: 1000, output: 50 });
const padding = (length: number) => ''.padEnd(length, 'Each file computes its values from the shared options. ');
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/**
 * One run of a scenario. Each file and answer holds a fresh secret that must come back, so no work can be skipped.
 * It searches requests as bytes, because parsing them would take the CPU from the harness being measured.
 */
export class Survey {
  readonly files: Files = {};
  readonly leadRequests: ModelRequest[] = [];
  /** Opens when the lead holds every result. That request gets no answer, so the harness is still there to be measured. */
  readonly merged = gate();
  readonly #steps = new Map<Agent, number>();
  readonly #run = randomUUID();

  constructor(
    readonly scenario: Scenario,
    readonly vocabulary: Vocabulary,
    readonly workspace: string,
  ) {
    for (const agent of ['lead' as const, ...scenario.childReads.keys()]) {
      for (let index = 0; index < this.#reads(agent); index++) {
        const lines = Array.from(
          { length: 40 },
          (_, line) => `export const field${line} = derive(${index}, ${line}, settings);\n`,
        );
        this.files[fileName(agent, index)] = `// ${this.#secret(agent, index)}\n${lines.join('')}`;
      }
    }
  }

  readonly script: Script = (request) => [USAGE, this.#reply(request)].flat();

  /** The time that the model alone needs, if each child starts the moment its brief is written. */
  get floorMs() {
    const { pace, leadReads, childReads } = this.scenario;
    const writing = (text: string) => (1000 * text.length) / pace.charsPerSecond;
    const reading = (agent: Agent) => pace.firstTokenMs + writing(this.#read(agent, 0).arguments);
    const briefs = childReads.map((_, child) => writing(this.#brief(child).arguments));
    const ends = childReads.map(
      (reads, child) => sum(briefs.slice(0, child + 1)) + reads * reading(child) + writing(this.#answer(child)),
    );
    return leadReads * reading('lead') + Math.max(0, ...ends.map((end) => end + 2 * pace.firstTokenMs));
  }

  #reply(request: ModelRequest): Part | Part[] {
    const { raw } = request;
    if (!raw.includes('"tools":[{')) return 'A survey';
    const agent = raw.includes('[[lead]]') ? 'lead' : parseInt(raw.subarray(raw.indexOf('[[part:') + 7).toString('ascii', 0, 9));
    const step = this.#steps.get(agent) ?? 0;
    this.#steps.set(agent, step + 1);
    if (agent === 'lead') this.leadRequests.push(request);
    const reads = this.#reads(agent);
    if (step >= 1 && step <= reads && !raw.includes(this.#secret(agent, step - 1))) {
      throw new Error(`${fileName(agent, step - 1)} never came back: ${request.news.slice(0, 300)}`);
    }
    if (step < reads) return this.#read(agent, step);
    if (agent !== 'lead') return this.#answer(agent);

    const pending = [...this.scenario.childReads.keys()].filter((child) => !raw.includes(this.#secret(child, 'answer')));
    if (pending.length === 0) return (this.merged.open(), silence());
    if (step === reads) return pending.map((child) => this.#brief(child));
    return this.vocabulary.wait?.(request, pending) ?? 'I am waiting for the subagents.';
  }

  #reads = (agent: Agent) => (agent === 'lead' ? this.scenario.leadReads : this.scenario.childReads[agent]!);
  #secret = (agent: Agent, item: number | string) => `${this.#run.slice(0, 8)}/${agent}/${item}/`;
  #read = (agent: Agent, index: number) => this.vocabulary.read(join(this.workspace, fileName(agent, index)));
  #brief = (child: number) => this.vocabulary.delegate(`Survey part ${child}`, `[[part:${child}]] ${padding(400)}`);
  #answer = (child: number) => `${this.#secret(child, 'answer')} ${padding(this.scenario.answerChars)}`;
}

function fileName(agent: Agent, index: number) {
  return `src/unit-${agent}-${index}.ts`;
}
