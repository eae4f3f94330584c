/** At most `limit` characters, ending in an ellipsis if cut. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}

/** For labels: one short line, with no control characters. */
export function oneLine(text: string, limit: number): string {
  const line = text.slice(0, limit * 4).replace(/[\s\p{Cc}]+/gu, ' ');
  return clip(line.trim(), limit);
}

/** Keeps line breaks and tabs, and nothing else that could drive a terminal. */
export function inert(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '');
}

/** Relative when it is inside `cwd`. */
export function shortPath(path: string, cwd: string | undefined): string {
  return cwd && path.startsWith(cwd) && /[\\/]/.test(path.charAt(cwd.length)) ? path.slice(cwd.length + 1) : path;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatTokens(count: number): string {
  if (count < 1000) return String(count);
  if (count < 999_500) return `${(count / 1000).toFixed(count < 9950 ? 1 : 0)}k`;
  return `${(count / 1e6).toFixed(1)}M`;
}

/** Undefined when no price is known; a lower bound when some are. */
export function formatCost({ cost, unpriced }: { cost: number; unpriced: boolean }): string | undefined {
  if (unpriced && cost === 0) return undefined;
  if (!unpriced && cost > 0 && cost < 0.00005) return '< $0.0001';
  return `${unpriced ? '≥ ' : ''}$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2)}`;
}
