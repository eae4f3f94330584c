import type { Plugin } from '../../core/plugin';

export const fork: Plugin = (ctx) => {
  ctx.subagents.register({
    name: 'fork',
    description:
      "It sees your finished turns but not this one: in the first turn it inherits nothing, not even the user's request.",
    capabilities: { native: true, inherits: true },
    turn: (turn) => turn.loop(),
  });
};
