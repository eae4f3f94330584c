import { relative } from 'node:path';
import type { Host } from '../../core/host';
import type { Policy } from '../../core/policy';

export function createPolicy(_host: Host): Policy {
  return {
    decide(access, { rights }) {
      const inside =
        'path' in access && [...rights.roots, rights.outputs].some((root) => !relative(root, access.path).startsWith('..'));
      const allowed = rights.preset === 'full' || (inside && (access.kind === 'read' || rights.preset === 'workspace'));
      return Promise.resolve(
        allowed ? { verdict: 'allow' } : { verdict: 'deny', reason: 'That is outside what the preset allows.' },
      );
    },
    save: () => Promise.resolve(),
  };
}
