import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useFolder } from '../support/fixtures';
import { glob, grep, numbered, useAgents } from './support';

const files = {
  '.gitignore': 'node_modules\nbuilt.ts\n',
  '.github/ci.yml': 'needle: 1\n',
  'a.ts': 'const needle = 1;\r\n',
  'built.ts': 'needle\n',
  'node_modules/lib/index.ts': 'needle\n',
  'src/b.ts': 'one\n--needle\n',
  'src/深 层/c.tsx': 'Needle\n',
  'src/[id]/page.tsx': '\n',
};

test('glob matches names at any depth and paths from the top, without ignored files', async () => {
  const { lead, path } = await useAgents({ files });
  expect(
    await lead([
      glob('*.ts'),
      glob('./*.ts'),
      glob('src/**/*.{ts,tsx}'),
      glob('*.tsx', 'src/[id]'),
      glob('**/*.yml'),
      glob(path('src/*.ts')),
      glob('node_modules/lib/'),
      glob('src/b.ts'),
      glob('*.py'),
      glob('*', 'nowhere'),
    ]),
  ).toEqual([
    'a.ts\nsrc/b.ts',
    'a.ts',
    'src/[id]/page.tsx\nsrc/b.ts\nsrc/深 层/c.tsx',
    'src/[id]/page.tsx',
    '.github/ci.yml',
    'src/b.ts',
    'node_modules/lib/index.ts',
    'src/b.ts',
    expect.stringMatching(/^No files match/),
    expect.stringMatching(/^Error: There is no folder nowhere/),
  ]);
});

test('grep gives path, line and text', async () => {
  const { lead } = await useAgents({ files });
  expect(
    await lead([
      grep('needle'),
      grep('(?i)needle', { include: '*.{ts,tsx}', path: 'src' }),
      grep('needle', { include: '*.ts' }),
      grep('needle', { include: 'src/**' }),
      grep('--needle'),
      grep(';$', { path: 'a.ts' }),
      grep('needle', { path: 'node_modules' }),
      grep('absent'),
      grep('needle('),
      grep('needle', { path: 'nowhere' }),
    ]),
  ).toEqual([
    '.github/ci.yml:1:needle: 1\na.ts:1:const needle = 1;\nsrc/b.ts:2:--needle',
    'src/b.ts:2:--needle\nsrc/深 层/c.tsx:1:Needle',
    'a.ts:1:const needle = 1;\nsrc/b.ts:2:--needle',
    'src/b.ts:2:--needle',
    'src/b.ts:2:--needle',
    'a.ts:1:const needle = 1;',
    'node_modules/lib/index.ts:1:needle',
    expect.stringMatching(/^No matches/),
    expect.stringMatching(/^Error: regex parse error[^]*unclosed group/),
    expect.stringMatching(/^Error: nowhere does not exist/),
  ]);
});

test('grep takes many files, a link to a file, and a binary file', async () => {
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, k) => [`many/${k}.txt`, 'needle\n']));
  const { lead, path } = await useAgents({ files: { ...many, 'a.bin': 'needle\0' } });
  symlinkSync('many/1.txt', path('link'));
  const [all, ...single] = await lead([grep('needle'), grep('needle', { path: 'link' }), grep('needle', { path: 'a.bin' })]);
  expect(all).toMatch(/^(many\/\d+\.txt:1:needle\n){250}\[Stopped at 250/);
  expect(single).toEqual(['link:1:needle', 'It matches, but the file is binary.']);
});

test('an empty folder has no matches', async () => {
  const { lead } = await useAgents();
  expect(await lead([glob('*'), grep('a'), grep('a', { include: '*.py' })])).toEqual(
    Array(3).fill(expect.stringMatching(/^No /)),
  );
});

test('long results are cut, and say so', async () => {
  const many = Object.fromEntries(Array.from({ length: 600 }, (_, k) => [`deep/${k}.txt`, '']));
  const { lead } = await useAgents({ files: { ...many, 'top.txt': numbered(100_000), 'wide.js': `wide${'x'.repeat(1e6)}\n` } });
  const [listed, lines, wide] = await lead([glob('*.txt'), grep('line'), grep('wide')]);
  expect(listed).toMatch(/top.txt\n\[500 of 601 files/);
  expect(lines).toMatch(/top.txt:250:line 250\n\[Stopped at 250 matches/);
  expect(wide!.length).toBeLessThan(400);
});

test('nothing that read would ask for shows in a search', async () => {
  const outside = useFolder({ 'note.txt': 'TOKEN=outside\n' });
  const { lead, path } = await useAgents({
    files: { '.env': 'TOKEN=secret\n', 'app/.ENV.local': 'TOKEN=secret\n', '.env.example': 'TOKEN=\n' },
  });
  symlinkSync(outside, path('folder'));
  symlinkSync(`${outside}/note.txt`, path('file.txt'));
  symlinkSync('.env', path('alias'));
  const [all, right, wrong, names, ...refused] = await lead([
    grep('TOKEN'),
    grep('TOKEN=secret', { include: '.env*' }),
    grep('TOKEN=other', { include: '.env*' }),
    glob('**/*.txt'),
    grep('TOKEN', { path: '.env' }),
    grep('TOKEN', { path: 'alias' }),
    grep('TOKEN', { path: 'folder' }),
    glob('folder/*'),
    glob(`${outside}/*`),
  ]);
  expect(all).toBe('.env.example:1:TOKEN=');
  expect(right).toBe(wrong);
  expect(names).toMatch(/^No files match/);
  expect(refused).toEqual(Array(5).fill(expect.stringMatching(/^Error: .*approve/)));
});
