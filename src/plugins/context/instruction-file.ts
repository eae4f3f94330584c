import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { Problem } from '../../core/host';
import { messageOf } from '../../protocol/text';
import { type Place, readSetupFile } from './files';

const MOST_CHARS = 40_000;
const MOST_IMPORTS = 20;
/** Some name a file that is missing, or one that is already in. */
const MOST_MENTIONS = 200;
/** Claude Code's `@path` imports. Only Markdown: any other file is left for `read`, where the gate sees it. */
const IMPORT = /(?<=^|\s)@([^\s@`]+\.md)\b/gi;
const CODE = /```[^]*?```|`[^`\n]*`/g;

/** The file's text, then that of the files which it imports. Throws if the file itself cannot be loaded. */
export async function readInstructions(path: string, within: Place['within'], problems: Problem[]): Promise<string> {
  const own = await readSetupFile(path, within);
  const files = [{ ...own, title: '' }];
  const mentioned = new Set<string>();
  for (const { text, real } of files) {
    for (const [, target = ''] of text.replace(CODE, '').matchAll(IMPORT)) {
      if (files.length > MOST_IMPORTS || mentioned.size >= MOST_MENTIONS) break;
      const imported = resolve(dirname(real), target);
      if (mentioned.size === mentioned.add(imported).size || !(await stat(imported).catch(() => undefined))) continue;
      try {
        const file = await readSetupFile(imported, within);
        if (files.every((each) => each.real !== file.real)) files.push({ ...file, title: `From @${target}:\n` });
      } catch (error) {
        problems.push({ path: real, severity: 'warning', message: `@${target}: ${messageOf(error)}` });
      }
    }
  }
  const whole = files.map(({ title, text }) => title + text.trim()).join('\n\n');
  if (whole.length <= MOST_CHARS) return whole;
  const message = `Agents are sent only the first ${MOST_CHARS} of its ${whole.length} characters. Move the rest into skills or nested files.`;
  problems.push({ path, severity: 'warning', message });
  return `${whole.slice(0, MOST_CHARS).toWellFormed()}\n[Cut here. Read the file for the rest.]`;
}
