import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { seatbeltArgs } from '../../src/system/sandbox/seatbelt';
import { useFolder, writeFiles } from '../support/fixtures';
import { call } from '../support/model';
import { commitAll, git } from '../support/git';
import { useAgent, useServer } from './support';

const node = (script: string) => `node -e '${script}'`;
const get = (url: string) => node(`fetch("${url}").then((r) => r.text()).then(console.log)`);

test('a command writes in the workspace and nowhere else, and nothing else appears there', async () => {
  const { bash, workspace, home } = await useAgent({ files: { 'a.txt': 'A' } });
  expect((await bash('echo B > b.txt; ls -A')).text).toBe('a.txt\nb.txt\n[exit code 0]');
  symlinkSync(home, join(workspace, 'link'));
  for (const command of ['touch ~/x', 'touch link/x']) {
    expect(await bash(command)).toMatchObject({ asked: [], text: expect.stringMatching(/Read-only[^]*escalate: "full"/) });
  }
  expect(readdirSync(home)).toEqual([]);
  expect((await bash('grep CapEff /proc/self/status')).text).toMatch(/CapEff:\s+0+\n/);
});

test('protected entries are read-only, nested ones too, until a command is escalated', async () => {
  const files = { '.vscode/settings.json': '{}', '.shoal/agents/a.md': '', '.mcp.json': '{}', 'lib/x/.vscode/tasks.json': '{}' };
  const { bash, workspace } = await useAgent({ files });
  commitAll(workspace);
  for (const path of [...Object.keys(files), '.git/config', '.git/hooks/pre-commit']) {
    expect((await bash(`echo x >> ${path}`)).text, path).toContain('Read-only file system');
  }
  expect((await bash('mv .vscode other')).details).toMatchObject({ exitCode: 1 });
  expect((await bash('echo new > new.txt; git status --short; git log --format=%s')).text).toBe(
    '?? new.txt\nFirst\n[exit code 0]',
  );

  const commit = 'git add -A && git -c user.name=T -c user.email=t@example.invalid commit -qm Second';
  expect((await bash(commit)).text).toContain('escalate: "full"');
  const approved = await bash(commit, { escalate: 'full', description: 'Commit' }, 'allow');
  expect(approved.asked).toMatchObject([{ title: 'run a command outside the sandbox', detail: commit, reason: 'Commit' }]);
  expect(approved.details).toMatchObject({ exitCode: 0, scope: 'unconfined' });
  expect(git(workspace, 'log', '--format=%s')).toBe('Second\nFirst');
});

test("credentials and Shoal's data can be neither read nor written, even when the workspace holds them", async () => {
  const home = useFolder({
    '.ssh/id_rsa': 'dummy-ssh',
    '.netrc': 'dummy-netrc',
    '.config/gh/hosts.yml': 'dummy-gh',
    'notes.txt': 'plain',
  });
  writeFiles(home, { 'data/settings.json': '{"note":"dummy-data"}' });
  for (const cwd of [useFolder(), home]) {
    const { bash, conversation } = await useAgent({ cwd, env: { HOME: home, SHOAL_HOME: join(home, 'data') } });
    await bash('mv ~/.config ~/moved');
    const { text } = await bash(
      `cat ~/notes.txt ~/.ssh/* ~/.netrc ~/{.config,moved}/gh/* ~/data/*.json ${conversation.log.file.dir}/*.jsonl`,
    );
    expect(text).toContain('plain');
    expect(text).not.toMatch(/dummy-|"seq"/);
    await bash(`mkdir ~/data/approvals; touch ~/.ssh/authorized_keys ${conversation.log.file.outputs}/x`);
    expect(['data/approvals', '.ssh/authorized_keys'].filter((path) => existsSync(join(home, path)))).toEqual([]);
    expect(readdirSync(conversation.log.file.outputs)).toEqual([]);
  }
});

test('an untracked .env is hidden until the user allows reading it, and git is undisturbed', async () => {
  const { bash, use, workspace } = await useAgent({
    files: { '.env.test': 'T=1', '.env.example': 'E=', '.gitignore': '.env\n' },
  });
  commitAll(workspace);
  writeFiles(workspace, { '.env': 'A=dummy-top', 'api/.env': 'B=dummy-nested' });
  const hidden = await bash('git diff --exit-code && git status --short && cat .env.test .env.example .env api/.env');
  expect(hidden.text).toMatch(/^T=1E=cat: .env: Permission denied[^]*hides .env files/);
  expect(hidden.text).not.toContain('dummy');
  await use('read', { file_path: '.env' }, 'conversation');
  const { text } = await bash('cat .env api/.env; echo x > .env');
  expect(text).toContain('dummy-top');
  expect(text).not.toContain('dummy-nested');
  expect(readFileSync(join(workspace, '.env'), 'utf8')).toBe('A=dummy-top');
});

test('the user is told when a command creates a protected entry, which is read-only from then on', async () => {
  const { bash, warnings } = await useAgent();
  await bash('mkdir .vscode');
  expect((await bash('touch .vscode/tasks.json')).text).toContain('Read-only file system');
  expect(warnings).toEqual([expect.stringContaining('.vscode appeared while a sandboxed command ran')]);
});

test("the user's skills can be read and run, and not changed", async () => {
  const { bash, use, dataDir } = await useAgent();
  writeFiles(dataDir, { 'skills/a/run.sh': 'echo skilled' });
  const file_path = join(dataDir, 'skills/a/run.sh');
  expect((await bash(`sh ${file_path}; touch ${file_path}`)).text).toMatch(/^skilled\n.*Read-only/);
  expect(await use('read', { file_path })).toMatchObject({ asked: [], text: expect.stringContaining('skilled') });
});

test('a link with a protected name opens up nothing that is hidden', async () => {
  const { bash, dataDir } = await useAgent();
  writeFiles(dataDir, { 'settings.json': 'dummy-data' });
  await bash(`ln -s ${dataDir}/settings.json .mcp.json`);
  expect((await bash('cat .mcp.json')).text).not.toContain('dummy-data');
});

test('there is no network but its own loopback, and one grant serves the whole tree', async () => {
  const url = await useServer((_request, response) => response.end('from outside'));
  const { bash, conversation, script, delegate, user, eventsOf, home } = await useAgent();
  expect((await bash(get(url))).text).toMatch(/ECONNREFUSED[^]*escalate: "network"/);
  const own = `const s = require("http").createServer((q, r) => r.end("own")).listen(0, "127.0.0.1", () =>
    fetch("http://127.0.0.1:" + s.address().port).then((r) => r.text()).then(console.log).then(process.exit))`;
  expect((await bash(node(own))).text).toBe('own\n[exit code 0]');

  const granted = await bash(`${get(url)}; touch ~/x`, { escalate: 'network' }, 'conversation');
  expect(granted).toMatchObject({ text: expect.stringContaining('from outside'), details: { scope: 'network' } });
  expect(readdirSync(home)).toEqual([]);
  await conversation.run(
    script(delegate('Child', [delegate('Grandchild', [call('bash', { command: get(url), escalate: 'network' })])])),
  );
  expect(eventsOf('result').at(-3)?.text).toBe('from outside\n[exit code 0]');
  expect(user.asked).toHaveLength(1);
});

test("the user's proxy applies only with the network", async () => {
  const proxy = 'http://127.0.0.1:1';
  const { bash } = await useAgent({ env: { http_proxy: proxy, ALL_PROXY: proxy } });
  const command = 'echo "<$http_proxy $ALL_PROXY>"';
  expect((await bash(command)).text).toContain('< >');
  expect((await bash(command, { escalate: 'network' }, 'allow')).text).toContain(`<${proxy} ${proxy}>`);
});

test('a dev server started as a job with the network grant answers from outside', async () => {
  const { bash, use, workspace } = await useAgent();
  const serve = `const s = require("http").createServer((q, r) => r.end("dev")).listen(0, "127.0.0.1", () =>
    require("fs").writeFileSync("port", String(s.address().port)))`;
  await bash(node(serve), { escalate: 'network', run_in_background: true }, 'conversation');
  const port = await vi.waitUntil(
    () => existsSync(join(workspace, 'port')) && readFileSync(join(workspace, 'port'), 'utf8'),
    20_000,
  );
  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe('dev');
  expect((await use('job_kill', { job_id: 'j1' })).text).toContain('[status: stopped]');
});

test("other programs' unix sockets are out of reach, and a command's own work", async () => {
  const { bash, home } = await useAgent();
  const connect = (path: string) => `require("net").connect(${path}, () => { console.log("connected"); process.exit(); })`;
  for (const path of [join(home, 'daemon.sock'), join(useFolder(), 'agent.sock')]) {
    const server = createServer().listen(path);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    expect((await bash(node(connect(`"${path}"`)), { escalate: 'network' }, 'allow')).details).toMatchObject({ exitCode: 1 });
  }
  const own = `const p = require("os").tmpdir() + "/own.sock"; require("net").createServer().listen(p, () => ${connect('p')})`;
  expect((await bash(node(own))).text).toBe('connected\n[exit code 0]');
});

test('each agent has its own temporary folder, which lasts and which it can read', async () => {
  const { bash, use, conversation, script, delegate, eventsOf } = await useAgent();
  const scratch = conversation.log.file.scratch('lead');
  expect((await bash('echo mine > /tmp/note')).text).toContain(`For other tools it is ${scratch}`);
  await conversation.run(
    script(delegate('Child', [call('bash', { command: `echo theirs > $TMPDIR/note; cat ${scratch}/note` })])),
  );
  expect(eventsOf('result').at(-2)?.text).toContain('No such file');
  expect((await bash('cat $TMPDIR/note')).text).toBe('mine\n[exit code 0]');
  expect(await use('read', { file_path: join(scratch, 'note') })).toMatchObject({
    asked: [],
    text: expect.stringContaining('mine'),
  });
});

test('tools in the home folder run, and npm keeps its registry, loses its token and can write its cache', async () => {
  const home = useFolder({
    '.local/bin/greet': '#!/bin/sh\necho hello',
    '.npmrc':
      '\ufeffregistry=http://127.0.0.1:1/mirror/\r\n//127.0.0.1:1/mirror/:_authToken=dummy-token\r\n_auth=dummy-basic\r\n',
  });
  chmodSync(join(home, '.local/bin/greet'), 0o755);
  const { bash } = await useAgent({ env: { HOME: home, PATH: `${home}/.local/bin:${process.env.PATH}` } });
  const { text } = await bash(
    'greet && npm config get registry && npm cache verify >/dev/null && ! grep -s dummy ~/.npmrc $npm_config_userconfig',
  );
  expect(text).toBe('hello\nhttp://127.0.0.1:1/mirror/\n[exit code 0]');
});

test.each([
  ['the read-only preset', { settings: { permissions: 'read-only' } }],
  ['an untrusted workspace', { settings: { permissions: 'full' }, host: { trusted: false } }],
])('under %s, git log runs and nothing can write or escalate', async (_name, options) => {
  const { bash, workspace } = await useAgent({ ...options, files: { 'a.txt': 'A' } });
  commitAll(workspace);
  expect((await bash('git log --format=%s')).text).toBe('First\n[exit code 0]');
  expect((await bash('echo B > a.txt')).text).toContain('Your rights are read-only');
  for (const escalate of ['network', 'full']) {
    expect(await bash('echo B > a.txt', { escalate }, 'allow')).toMatchObject({
      error: true,
      asked: [],
      refused: 'echo B > a.txt',
    });
  }
  expect(readFileSync(join(workspace, 'a.txt'), 'utf8')).toBe('A');
});

test('a Seatbelt profile lets deeper paths win, and holds no path as text', () => {
  const mounts = [
    { path: '/w") (allow default/.git', access: 'read' },
    { path: '/w") (allow default', access: 'write' },
  ] as const;
  const [flag, profile, ...rest] = seatbeltArgs({ cwd: '/', network: false, mounts: [...mounts], needed: [], tmp: '/t' });
  expect([flag, ...rest]).toEqual(['-p', `-DPATH0=${mounts[1].path}`, `-DPATH1=${mounts[0].path}`, '--']);
  expect(profile).toMatch(/^\(version 1\)\n\(deny default\)[^]*\(deny file-write\* \(subpath \(param "PATH1"\)\)\)$/);
  expect(profile).not.toMatch(/allow default|"\*:\*"/);
});
