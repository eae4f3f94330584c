import type { Host } from '../../core/host';
import type { Policy } from '../../core/policy';
import { deny } from './decisions';
import { decideRead, decideWrite } from './files';

/** Linux opens no longer one, and each of its folders is looked at in turn. */
const MOST_PATH_CHARS = 4096;

export function createPolicy(host: Host): Policy {
  return {
    async decide(access, ctx) {
      if ('path' in access && access.path.length > MOST_PATH_CHARS)
        return deny(`The path is over ${MOST_PATH_CHARS} characters.`);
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
