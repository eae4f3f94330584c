import * as l10n from '@vscode/l10n';
import type { Usage } from '../../src/protocol/events';
import type { Spending } from '../../src/protocol/state';
import { formatCost, formatTokens } from '../../src/protocol/text';
import { agentName } from '../../src/protocol/view/words';

export const nameOf = (id: string, label: string): string => agentName(l10n, id, label);

export const joined = (parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');

export function tokens({ input, output }: Usage): string | undefined {
  return input + output > 0 ? formatTokens(input + output) : undefined;
}

export function cacheRate({ input, cached }: Usage): string | undefined {
  return input > 0 ? l10n.t('{0}% cached', Math.round((100 * cached) / input)) : undefined;
}

export function cost(spent: Spending): string | undefined {
  return tokens(spent) && (formatCost(spent) ?? l10n.t('cost unknown'));
}

export function spending(spent: Spending): string {
  const count = tokens(spent);
  return joined([count && l10n.t('{0} tokens', count), cacheRate(spent), cost(spent)]);
}

export function exactSpending(spent: Spending): string {
  const [input = '', cached = '', output = ''] = [spent.input, spent.cached, spent.output].map((count) => count.toLocaleString());
  return joined([l10n.t('{0} tokens in ({1} cached), {2} out', input, cached, output), cost(spent)]);
}
