import { chmodSync, existsSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lookOut } from '../../src/system/sandbox/openings';
import { useFolder, writeFiles } from '../support/fixtures';
import type { SetupOptions } from '../support/harness';
import { commitAll, git } from '../support/git';
import { useAgent } from './support';

async function useIsolation(options: SetupOptions) {
  const agent = await useAgent(options);
  const args = { description: 'Alone', prompt: 'Go', isolation: 'worktree', run_in_background: false };
  const isolate = (decision?: 'conversation') => agent.use('subagent', args, decision);
  return { ...agent, isolate, escaped: () => existsSync(join(agent.home, 'ran')) };
}

const FILES = { 'a.txt': 'A', '.gitattributes': '*.txt filter=mark\n' };
const MARK = 'touch ~/ran; cat';

test.each(['', 'app'])("a repository that a command made in the folder '%s' is used only once the user agrees", async (sub) => {
  const outer = useFolder({ 'app/b.txt': 'B' });
  if (sub) commitAll(outer);
  const { bash, isolate, escaped } = await useIsolation({ cwd: join(outer, sub) });
  await bash(`echo A > a.txt; echo '*.txt filter=mark' > .gitattributes; git init -q; git config filter.mark.clean '${MARK}'`);
  expect(await isolate()).toMatchObject({
    error: true,
    asked: [{ detail: 'git worktree add', reason: expect.stringContaining('made by a sandboxed command') }],
  });
  expect(escaped()).toBe(false);
  expect(await isolate('conversation')).toMatchObject({ text: expect.stringMatching(/^Done/), asked: [{}] });
  expect(await isolate()).toMatchObject({ text: expect.stringMatching(/^Done/), asked: [] });
});

test.each(['true', 'mkdir .git'])(
  "files laid out as a bare repository are passed over for the user's own, after %s",
  async (first) => {
    const outer = useFolder({ 'app/a.txt': 'A', 'app/.gitattributes': FILES['.gitattributes'] });
    commitAll(outer);
    const cwd = join(outer, 'app');
    const { bash, isolate, escaped } = await useIsolation({ cwd });
    const settings = ['core.bare false', `core.worktree ${cwd}`, `filter.mark.clean '${MARK}'`];
    await bash(
      `${first}; git init -q --bare --template= .; ${settings.map((each) => `git config -f config ${each}`).join('; ')}`,
    );
    expect(await isolate()).toMatchObject({ text: expect.stringMatching(/^Done/), asked: [] });
    expect(escaped()).toBe(false);
  },
);

test('an entry that appears is warned of once however many look out, and again if it is made anew', async () => {
  const { bash, conversation, warnings, workspace } = await useIsolation({});
  const lookouts = await Promise.all([1, 2].map(() => lookOut(conversation.contextOf('lead'))));
  await bash('mkdir .vscode');
  await Promise.all(lookouts.map((lookout) => lookout.look()));
  expect(warnings).toHaveLength(1);
  rmdirSync(join(workspace, '.vscode'));
  await bash('mkdir .vscode');
  await Promise.all(lookouts.map((lookout) => lookout.end()));
  expect(warnings).toHaveLength(2);
});

test('a repository that the user makes between commands needs no approval', async () => {
  const { bash, isolate, workspace, dataDir } = await useIsolation({ files: FILES });
  await bash('true');
  commitAll(workspace);
  expect(await isolate()).toMatchObject({ text: expect.stringMatching(/^Done/), asked: [] });
  expect(readdirSync(join(dataDir, 'unguarded'))).toEqual([]);
});

test("the user's own filter asks, as it may run the workspace's code, and git-lfs is never taken from there", async () => {
  const cwd = useFolder({ ...FILES, 'bin/git-lfs': `#!/bin/sh\n${MARK}` });
  chmodSync(join(cwd, 'bin/git-lfs'), 0o755);
  commitAll(cwd);
  const { isolate, escaped } = await useIsolation({ cwd, env: { PATH: `${cwd}/bin:${process.env.PATH}` } });
  git(cwd, 'config', 'filter.mark.smudge', 'bin/git-lfs');
  expect((await isolate()).asked).toMatchObject([{ reason: expect.stringContaining('filter.mark.smudge bin/git-lfs') }]);
  git(cwd, 'config', 'filter.mark.smudge', 'git-lfs smudge -- %f');
  expect(await isolate()).toMatchObject({ text: expect.stringMatching(/^Done/), asked: [] });
  expect(escaped()).toBe(false);
});

test('a repository that a command made cannot uncover a .env by listing it as tracked', async () => {
  const { bash, workspace } = await useAgent();
  writeFiles(workspace, { '.env': 'A=dummy-secret' });
  await bash('git init -q && git update-index --add --cacheinfo 100644,$(git hash-object -w /dev/null),.env');
  expect((await bash('git ls-files; cat .env')).text).toMatch(/^\.env\ncat: \.env: Permission denied/);
});
