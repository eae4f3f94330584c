import type { Pace } from '../../support/model';

export interface Scenario {
  pace: Pace;
  leadReads: number;
  /** How many files each child reads before it answers. */
  childReads: number[];
  answerChars: number;
  /** The most that Shoal's figure may be, as a share of the best peer's. */
  targets: Partial<Record<'startMs' | 'wallMs' | 'overheadMs' | 'cpuMs' | 'peakMb' | 'billedKb', number>>;
}

const instant = { firstTokenMs: 0, charsPerSecond: Infinity, chunkChars: 40 };
/** About 200 tokens a second. */
const hosted = { firstTokenMs: 300, charsPerSecond: 800, chunkChars: 40 };

export function scenarios(scale: number): Record<string, Scenario> {
  const scaled = (count: number) => Math.max(1, Math.round(count * scale));
  const children = (count: number, reads: (index: number) => number) =>
    Array.from({ length: scaled(count) }, (_, index) => reads(index));
  const idle = { pace: instant, leadReads: 0, childReads: [], answerChars: 800 };
  return {
    start: { ...idle, targets: { startMs: 1.5, billedKb: 0.33 } },
    trio: { ...idle, pace: hosted, childReads: [12, 8, 4], targets: { overheadMs: 0.33, billedKb: 0.67 } },
    wide: {
      ...idle,
      pace: hosted,
      childReads: children(16, (index) => 4 + ((5 * index) % 9)),
      targets: { overheadMs: 0.33, billedKb: 0.8 },
    },
    storm: { ...idle, childReads: children(64, () => 10), targets: { wallMs: 0.25, cpuMs: 0.25, peakMb: 0.6 } },
    long: { ...idle, leadReads: scaled(150), targets: { wallMs: 0.33 } },
    stream: {
      ...idle,
      pace: { ...instant, chunkChars: 4 },
      childReads: children(16, () => 0),
      answerChars: 12_000,
      targets: { wallMs: 0.5 },
    },
  };
}
