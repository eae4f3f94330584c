import type { Plugin } from '../../core/plugin';

const worktrees = (): Promise<typeof import('../../system/worktrees')> => import('../../system/worktrees');

export const worktree: Plugin = (ctx) => {
  ctx.isolations.register({
    name: 'worktree',
    async check(parent) {
      // Making one writes to .git, and runs the filters that an untrusted repository's configuration could name.
      if (parent.rights.preset === 'read-only')
        throw new Error('With read-only rights there is nothing to isolate. Leave "isolation" out.');
      await (await worktrees()).findRepository(parent);
    },
    enter: async (child) => (await worktrees()).enter(child),
    leave: async (child, outcome) => (await worktrees()).leave(child, outcome),
  });
  ctx.context.register({
    name: 'worktree',
    async prepare({ conversation }) {
      if ([...conversation.state.agents.values()].some(({ isolation }) => isolation))
        await (await worktrees()).sweep(conversation);
    },
  });
};
