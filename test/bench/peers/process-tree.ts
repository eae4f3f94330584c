import { readdirSync, readFileSync } from 'node:fs';

/** /proc counts CPU time in hundredths of a second. */
const TICK_MS = 10;

function read(path: string) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return ''; // The process has just ended.
  }
}

/** A live process and all below it, each with its CPU time (that of its ended children too) and peak memory. Linux only. */
export function processTree(root: number) {
  const all = readdirSync('/proc').flatMap((name) => {
    const stat = Number(name) ? read(`/proc/${name}/stat`) : '';
    const fields = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .map(Number);
    return stat ? { pid: Number(name), parent: fields[1]!, cpuMs: TICK_MS * fields.slice(11, 15).reduce((a, b) => a + b) } : [];
  });
  const tree = all.filter(({ pid }) => pid === root);
  for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
  return tree.map((entry) => ({
    ...entry,
    peakMb: Number(/^VmHWM:\s*(\d+)/m.exec(read(`/proc/${entry.pid}/status`))?.[1] ?? 0) / 1024,
  }));
}
