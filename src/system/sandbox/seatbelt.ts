// A profile for macOS, where the last rule that matches wins. Paths are passed as parameters, so none is ever parsed.
import { layered, type Mount, type Plan } from './plan';

export const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

const services = (...names: string[]): string =>
  `(allow mach-lookup ${names.map((name) => `(global-name "com.apple.${name}")`).join(' ')})`;

/** No service that can start a program outside the sandbox, such as launchd or Launch Services, is in reach. */
const BASE = [
  '(deny default)',
  '(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)',
  '(allow signal process-info* (target same-sandbox))',
  // Another process's arguments come with its environment.
  '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
  '(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))',
  // Only the terminals that it opened itself carry this extension.
  '(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  services(
    'system.opendirectoryd.libinfo',
    'system.opendirectoryd.membership',
    'system.notification_center',
    'system.logger',
    'logd',
  ),
  services('bsd.dirhelper', 'FSEvents', 'PowerManagement.control'),
  '(allow system-socket (socket-domain AF_UNIX))',
  '(allow network-bind network-inbound (local ip "localhost:*"))',
  '(allow network-outbound (remote ip "localhost:*"))',
];

const NETWORK = [
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
  '(allow system-socket)',
  services(
    'SystemConfiguration.DNSConfiguration',
    'SystemConfiguration.configd',
    'networkd',
    'trustd.agent',
    'ocspd',
    'SecurityServer',
  ),
];

function rulesFor({ access }: Mount, k: number): string[] {
  const where = `(subpath (param "PATH${k}"))`;
  if (access === 'write') return [`(allow file-read-data file-write* network-bind network-inbound network-outbound ${where})`];
  // Metadata stays readable, so that a path can lead through a hidden folder to a mount inside it.
  return [`(${access === 'read' ? 'allow' : 'deny'} file-read-data ${where})`, `(deny file-write* ${where})`];
}

export function seatbeltArgs({ mounts, network, tmp }: Plan): string[] {
  const ordered = layered(mounts);
  const base = tmp === undefined ? ['(allow default)'] : [...BASE, ...(network ? NETWORK : [])];
  const profile = ['(version 1)', ...base, ...ordered.flatMap(rulesFor)].join('\n');
  return ['-p', profile, ...ordered.map(({ path }, k) => `-DPATH${k}=${path}`), '--'];
}
