import type { Plugin } from '../../core/plugin';

const worktrees = (): Promise<typeof import('../../system/worktrees')> => import('../../system/worktrees');

export const worktree: Plugin = (ctx) => {
  ctx.isolations.register({
    name: 'worktree',
    async check(parent) {
      // git runs the filters that the repository's own configuration names.
      if (!parent.host.trusted) throw new Error('A worktree needs a trusted workspace. Leave "isolation" out.');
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
