import type { Plugin } from '../../core/plugin';

export const spawn: Plugin = (ctx) => {
  ctx.subagents.register({
    name: 'spawn',
    description: 'It has your tools and a fresh context: it sees only your prompt, nothing of this conversation.',
    capabilities: { native: true },
    turn: (turn) => turn.loop(),
  });
};
