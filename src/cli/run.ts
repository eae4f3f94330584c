import { isatty } from 'node:tty';
import type { Conversation } from '../core/conversation';
import type { Harness } from '../core/harness';
import { describeOutcome } from '../core/results';
import { SettingsError, type SettingsInput } from '../protocol/settings';
import { inert } from '../protocol/text';
import { createHarness } from '../sdk';
import { type Command, UsageError } from './arguments';
import { Printer, progressLine, totals } from './progress';

async function latest(harness: Harness): Promise<Conversation> {
  const [summary] = await harness.list();
  if (!summary) throw new UsageError('This folder has no conversation to continue. Give a prompt without --continue.');
  const conversation = await harness.open(summary.id);
  // A preset chosen in the editor must not outrank this command's own.
  if (conversation.state.preset) conversation.setPreset(harness.settings.permissions);
  // Nor must the model that it has used so far, which may be gone.
  const named = harness.settings.model || harness.host.env.SHOAL_MODEL ? harness.model().name : undefined;
  if (named && conversation.lead.model && named !== conversation.lead.model) conversation.setModel({ model: named });
  return conversation;
}

async function work(conversation: Conversation, prompt: string | undefined): Promise<void> {
  const outcome = conversation.lead.lastEnd?.outcome;
  if (prompt !== undefined) await conversation.send(prompt);
  else if (conversation.state.cutShort || (outcome !== undefined && outcome !== 'done')) await conversation.retry();
  await conversation.idle();
}

/** MCP tools are not there yet: their servers start with the first turn. */
function checkTools(harness: Harness): void {
  const unknown = Object.keys(harness.settings.tools).filter((name) => !harness.tools.get(name) && !name.startsWith('mcp_'));
  const known = harness.tools.list().map(({ name }) => name);
  if (unknown.length > 0) throw new SettingsError(`Unknown setting tools.${unknown[0]}. The tools are ${known.join(', ')}.`);
}

/** Works until the whole tree is idle, and returns the exit code. */
export async function run({ prompt, continues, json }: Command, settings: SettingsInput[]): Promise<number> {
  const [out, err] = [new Printer(process.stdout), new Printer(process.stderr)];
  const interactive = isatty(0) && isatty(2);
  const harness = createHarness({ settings, host: { interactive, warn: (message) => err.line(inert(message)) } });
  try {
    await harness.plugins.loaded();
    checkTools(harness);
    const conversation = continues ? await latest(harness) : harness.create();
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => conversation.log.suspend('Interrupted.'));
    if (interactive) (await import('./terminal')).askOnTerminal(conversation, err);
    conversation.subscribe((event) => {
      // JSON escapes most control characters, but not these.
      if (json) return out.line(JSON.stringify(event).replace(/\p{Cc}/gu, (char) => `\\u00${char.charCodeAt(0).toString(16)}`));
      const line = progressLine(conversation, event);
      if (line) err.line(line);
    });
    await work(conversation, prompt);

    const { suspended } = conversation.log;
    const ended = suspended ? undefined : conversation.result();
    if (suspended) err.line(inert(`shoal: ${suspended.message}\nRun "shoal run --continue" to go on.`));
    if (ended && ended.outcome !== 'done') err.line(inert(`shoal: the lead ${describeOutcome(ended)}`));
    if (!json) err.line(totals(conversation));
    if (!json && ended?.text) out.line(inert(ended.text));
    return ended?.outcome === 'done' ? 0 : 1;
  } finally {
    err.flush();
    out.flush();
    await harness.dispose();
  }
}
