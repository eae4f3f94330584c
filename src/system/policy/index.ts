import type { Host } from '../../core/host';
import type { Policy } from '../../core/policy';
import { decideRead, decideWrite } from './files';

export function createPolicy(host: Host): Policy {
  return {
    async decide(access, ctx) {
      switch (access.kind) {
        case 'read':
          return decideRead(ctx, access.path);
        case 'write':
          return decideWrite(ctx, access.path);
        case 'command':
          return (await import('./commands')).decideCommand(ctx, access);
        case 'fetch':
          return (await import('./services')).decideFetch(ctx, access.url);
        case 'tool':
          return (await import('./services')).decideTool(ctx, access);
      }
    },
    save: async (rule) => (await import('./rules')).saveRule(host, rule),
  };
}
