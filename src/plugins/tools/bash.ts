import * as z from 'zod';
import type { Plugin } from '../../core/plugin';
import { requireCwd } from '../../core/policy';
import { defineTool } from '../../core/tool';
import { DEFAULT_TIMEOUT_MS } from '../../system/shell/timeout';

const bashTool = defineTool({
  name: 'bash',
  description:
    'Run a command in a fresh shell in the working folder, with no input. Default timeout 120 s. For a server or watcher use run_in_background, not &. ' +
    'escalate asks the user to loosen the sandbox: "network" to download, or to serve or reach a port; "full" to write elsewhere, as git commit does.',
  effect: 'execute',
  input: z.object({
    command: z.string().refine((command) => command.trim() && !command.includes('\0'), 'Give a command, with no NUL character'),
    description: z.string().optional().describe('Why, in a few words'),
    timeoutMs: z.number().positive().optional(),
    run_in_background: z.boolean().optional(),
    escalate: z.enum(['network', 'full']).optional(),
  }),
  access({ command, escalate, description }, { rights }) {
    requireCwd(rights);
    return [{ kind: 'command', command, escalate, reason: description }];
  },
  background: ({ command, description, run_in_background }) => (run_in_background ? description || command : undefined),
  async run({ command, escalate, timeoutMs, run_in_background }, ctx) {
    const { runCommand } = await import('../../system/shell');
    const { text, ending, exitCode, details } = await runCommand(ctx, {
      command,
      escalate,
      timeoutMs: timeoutMs ?? (run_in_background ? undefined : DEFAULT_TIMEOUT_MS),
      // The user has moved it to the background, to let it go on.
      spared: () => !run_in_background && [...ctx.conversation.state.jobs.values()].some(({ call }) => call === ctx.call),
      onOutput: (output) => ctx.output(output),
    });
    const advice =
      exitCode === null && !ctx.signal.aborted ? '\n[If it needs longer, raise timeoutMs or use run_in_background.]' : '';
    return { text: text + advice, ending, error: exitCode === null, details };
  },
});

export const bash: Plugin = (ctx) => {
  ctx.tools.register(bashTool);
  if (process.platform !== 'win32') return;
  ctx.context.register({
    name: 'shell',
    async sections() {
      const { kind } = await (await import('../../system/shell/interpreter')).findShell(ctx.host);
      const text =
        kind === 'powershell' ? 'The bash tool runs PowerShell here: write its syntax.' : 'The bash tool runs Git Bash.';
      return [{ name: 'shell', text }];
    },
  });
};
