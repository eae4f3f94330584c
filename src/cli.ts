import { parseCommand, USAGE, UsageError } from './cli/arguments';
import { run } from './cli/run';
import { storedSettings } from './cli/settings-file';
import { SettingsError } from './protocol/settings';
import { inert, messageOf } from './protocol/text';
import { createHarness } from './sdk';

async function main(args: string[]): Promise<number> {
  const command = parseCommand(args);
  if (command.name === 'help') {
    process.stdout.write(USAGE);
    return 0;
  }
  const settings = [await storedSettings(process.env), ...command.settings];
  if (command.name === 'run') return run(command, settings);
  if (command.name === 'acp') return (await import('./acp')).serveAcp(settings).then(() => 0);
  const harness = createHarness({ settings });
  try {
    return await (await import('./cli/doctor')).doctor(harness);
  } finally {
    await harness.dispose();
  }
}

function exit(code: number): void {
  // Writes to a pipe can be asynchronous, and exiting would cut them off.
  process.stderr.write('', () => process.stdout.write('', () => process.exit(code)));
}

// A reader that has gone, such as `head`, is no reason to stop the work.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

main(process.argv.slice(2)).then(exit, (error: unknown) => {
  process.stderr.write(`shoal: ${inert(messageOf(error))}\n${error instanceof UsageError ? `\n${USAGE}` : ''}`);
  exit(error instanceof UsageError || error instanceof SettingsError ? 2 : 1);
});
