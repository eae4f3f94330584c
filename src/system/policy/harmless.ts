// The commands that run unasked where there is no sandbox.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { requireCwd } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { findProgram, findSystemProgram } from '../processes';
import { decideRead } from './files';

/** The options that each may take. Every other argument counts as a path. */
const OPTIONS = new Map([
  ['pwd', /^$/],
  ['ls', /^-[1aAdFhlrSt]+$/],
  ['cat', /^-n$/],
  ['head', /^-[nc]?\d*$/],
  ['tail', /^-[nc]?\d*$/],
  ['wc', /^-[clmw]+$/],
  ['git status', /^(-[sb]+|--short|--branch|--porcelain|--)$/],
  ['git log', /^(-n?\d*|--oneline|--graph|--stat|--all|--decorate|--name-only|--name-status|--)$/],
  ['git diff', /^(--stat|--cached|--staged|--name-only|--name-status|--)$/],
]);

/** A line of git's configuration that cannot make it run a program or read more configuration. */
const INERT_SETTING = new RegExp(
  '^\\s*(\\[[\\w.-]+( "[^"\\\\]*")?\\]|[#;].*|(' +
    'repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|longpaths|' +
    'url|pushurl|fetch|remote|merge|rebase|vscode-merge-base|name|email' +
    ')\\s*=[^\\\\]*)?\\s*$',
  'i',
);

/** Even `git status` runs what a repository names as its monitor, filter or hook, and looks into submodules. */
async function isInertRepository(cwd: string): Promise<boolean> {
  const config = await readFile(join(cwd, '.git', 'config'), 'utf8').catch(() => undefined);
  const extras = ['.gitmodules', '.git/commondir', '.git/hooks/post-index-change'];
  return !!config?.split('\n').every((line) => INERT_SETTING.test(line)) && !extras.some((name) => existsSync(join(cwd, name)));
}

export async function isHarmless(ctx: AgentContext, words: string[]): Promise<boolean> {
  const { host, rights } = ctx;
  const [program = ''] = words;
  if (program === 'echo') return true;
  const nameLength = program === 'git' ? 2 : 1;
  const options = OPTIONS.get(words.slice(0, nameLength).join(' '));
  if (!options || (await findProgram(program, host.env)) !== (await findSystemProgram(program, host))) return false;
  const cwd = requireCwd(rights);
  if (program === 'git' && !(host.trusted && (await isInertRepository(cwd)))) return false;
  for (const word of words.slice(nameLength)) {
    if (options.test(word)) continue;
    // With a colon, git reads a file from history; after a link, ".." leads elsewhere than it seems to.
    if (/^-|:|(^|[\\/])\.\.($|[\\/])/.test(word) || (await decideRead(ctx, resolve(cwd, word))).verdict !== 'allow') return false;
  }
  return true;
}
