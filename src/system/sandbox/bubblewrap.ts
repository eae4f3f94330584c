import { lstatSync, type Stats } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { isInside } from '../files/paths';
import { layered, type Mount, type Plan } from './plan';

/** A read-only mount does not stop a connection, and these hold the sockets of Docker, D-Bus, X11, ssh-agent and the editor. */
const REPLACED = ['/tmp', '/run'];
/** NixOS keeps its programs and drivers here. */
const KEPT_IN_RUN = ['/run/current-system', '/run/opengl-driver'];

function look(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The sockets that programs listen on anywhere else. */
async function listeningSockets(): Promise<string[]> {
  const table = await readFile('/proc/net/unix', 'utf8').catch(() => '');
  const paths = [...new Set(table.match(/(?<=\d )\/.*$/gm))];
  const real = await Promise.all(paths.map((path) => realpath(path).catch(() => undefined)));
  return real.filter((path) => path !== undefined).filter((path) => look(path)?.isSocket());
}

/** What to bring back into a replaced folder for the sake of this path. */
function restored(path: string): string[] {
  const inTmp = /^\/tmp\/[^/]+/.exec(path)?.[0];
  // A link would show its target a second time, with nothing in it hidden.
  if (inTmp) return look(inTmp)?.isDirectory() ? [inTmp] : [];
  if (!isInside('/run', path) || path === '/run') return [];
  // A `bin` is full of links into its neighbours.
  return [basename(path) === 'bin' && path.split('/').length > 5 ? dirname(path) : path];
}

async function surroundings({ mounts, needed, network }: Plan): Promise<Mount[]> {
  const resolver = network ? [await realpath('/etc/resolv.conf').catch(() => '')] : [];
  const open = mounts.filter(({ access }) => access !== 'none').map(({ path }) => path);
  const paths = [...KEPT_IN_RUN, ...resolver, ...needed, ...open].flatMap(restored);
  return paths
    .filter((path) => !paths.some((other) => other !== path && isInside(other, path)))
    .map((path) => ({ path, access: 'read' }));
}

/** What a command would find at this path, given these mounts in their order. */
function accessAt(path: string, mounts: Mount[]): Mount['access'] {
  const over = mounts.findLast((mount) => mount.path !== path && isInside(mount.path, path));
  return over?.access ?? (REPLACED.some((folder) => isInside(folder, path)) ? 'none' : 'read');
}

function mountArgs(mounts: Mount[]): string[] {
  const args: string[] = [];
  const sealed: string[] = [];
  for (const { path, access } of mounts) {
    // Mounting on what does not exist would leave an empty file in the user's folder.
    const stats = look(path);
    if (!stats) continue;
    if (access !== 'none') args.push(access === 'write' ? '--bind-try' : '--ro-bind-try', path, path);
    else if (stats.isSymbolicLink() || accessAt(path, mounts) === 'none') continue;
    else if (!stats.isDirectory()) args.push('--ro-bind', '/dev/null', path);
    else {
      args.push('--tmpfs', path);
      sealed.push('--remount-ro', path);
    }
  }
  return [...args, ...sealed];
}

export async function bubblewrapArgs(plan: Plan): Promise<string[]> {
  const { cwd, network, tmp } = plan;
  const common = ['--die-with-parent', '--unshare-pid', '--proc', '/proc', '--chdir', cwd, '--'];
  if (tmp === undefined) return ['--dev-bind', '/', '/', ...mountArgs(layered(plan.mounts)), ...common];

  const mounts = layered([...(await surroundings(plan)), ...plan.mounts]);
  // Those in the workspace are the project's own.
  const sockets = (await listeningSockets()).filter((path) => accessAt(path, mounts) === 'read');
  return [
    // Without dropping its capabilities, root could undo the mounts.
    ...['--unshare-all', ...(network ? ['--share-net'] : []), '--cap-drop', 'ALL'],
    ...['--ro-bind', '/', '/', '--dev', '/dev', '--tmpfs', '/run', '--bind', tmp, '/tmp'],
    ...mountArgs(layered([...mounts, ...sockets.map((path): Mount => ({ path, access: 'none' }))])),
    ...common,
  ];
}
