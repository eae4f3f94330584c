import type { Approval, Decision } from '../../core/policy';

export const ALLOW: Decision = { verdict: 'allow' };

export const deny = (reason: string): Decision => ({ verdict: 'deny', reason });

export const ask = (request: Omit<Approval, 'kind'>): Decision => ({ verdict: 'ask', ask: { kind: 'approval', ...request } });

export function denyReadOnly(what: string, trusted: boolean): Decision {
  const why = trusted ? 'Your rights are read-only' : 'The workspace is not trusted, which makes your rights read-only';
  return deny(`${why}, so you cannot ${what}. Say in your answer what should be done.`);
}
