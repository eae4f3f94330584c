import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scriptOf } from '../../src/plugins/providers/external/codex/items';
import { Wire } from '../../src/plugins/providers/external/wire';
import { systemEnv } from '../support/environment';

function echoWire(script = 'process.stdin.pipe(process.stdout)') {
  const wire = new Wire('Echo', 'Try again.');
  wire.start({ command: process.execPath, args: ['-e', script], cwd: '.', env: systemEnv() });
  return wire;
}

test('messages arrive whole and in order, however they are cut and whatever lies between them', async () => {
  const wire = echoWire();
  const line = fc.tuple(fc.string({ unit: 'binary' }), fc.constantFrom('\n', '\r\n', '\nbanner\n', '\n\n[]\n'));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1 }), fc.integer({ min: 1, max: 40 }), async (lines, size) => {
      const heard: unknown[] = [];
      const all = new Promise<void>((resolve) => (wire.onMessage = ({ text }) => heard.push(text) === lines.length && resolve()));
      const bytes = Buffer.from(lines.map(([text, ending]) => JSON.stringify({ text }) + ending).join(''));
      for (let at = 0; at < bytes.length; at += size)
        await new Promise((sent) => wire.input.write(bytes.subarray(at, at + size), () => setImmediate(sent)));
      await all;
      expect(heard).toEqual(lines.map(([text]) => text));
    }),
    { seed: 6, numRuns: 40 },
  );
  await wire.kill();
});

test('a line without an end is cut off', async () => {
  const wire = echoWire('const more = () => process.stdout.write("x".repeat(1e6), more); more()');
  await expect.poll(() => wire.signal.reason?.message).toContain('Echo sent a line of over 64 MB. Try again.');
  await wire.kill();
});

test.each([
  ["/bin/bash -lc 'npm test'", 'npm test'],
  ['/usr/bin/zsh -c ls', 'ls'],
  [`/bin/sh -c "echo 'a b'"`, "echo 'a b'"],
])("Codex's %s is shown as its script", (command, script) => expect(scriptOf(command)).toBe(script));

test.each(["./bash -lc 'npm test'", "/bin/bash -lc 'npm test' extra", '/bin/bash -lc "echo $(id)"'])(
  "Codex's %s is left whole",
  (command) => expect(scriptOf(command)).toBe(command),
);
