// Web hosts, and tools whose effects Shoal cannot see.
import type { Access, Decision } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { ALLOW, ask, denyReadOnly } from './decisions';
import { hasRule } from './rules';

function isAllowed({ rights, host }: AgentContext, key: string): boolean {
  return rights.preset === 'full' || rights.grants.has(key) || hasRule(host, key);
}

export function decideFetch(ctx: AgentContext, url: string): Decision {
  const { host } = new URL(url);
  const rule = { key: `fetch ${host}`, label: `Fetch pages from ${host}` };
  if (isAllowed(ctx, rule.key)) return ALLOW;
  return ask({ title: `fetch pages from ${host}`, detail: url, grant: { ...rule, implied: true }, rule });
}

export function decideTool(ctx: AgentContext, { name, effect, input }: Extract<Access, { kind: 'tool' }>): Decision {
  const changes = effect === 'write' || effect === 'execute';
  if (changes && ctx.rights.preset === 'read-only') return denyReadOnly(`use ${name}`, ctx.host.trusted);
  const rule = { key: `tool ${name}`, label: `Use ${name}` };
  if (isAllowed(ctx, rule.key)) return ALLOW;
  const detail = typeof input === 'string' ? input : (JSON.stringify(input, undefined, 2) ?? '');
  return ask({ title: `use ${name}`, detail, grant: rule, rule });
}
