import type { Plugin, Role } from '../../core/plugin';
import { catalogue } from './catalogue';
import { roleNameOf } from './names';

// They limit rights and not tools, so their requests share the lead's cached prefix.
const BUILT_IN: Role[] = [
  {
    name: 'explorer',
    description: 'finds and explains code, read-only',
    ceiling: 'read-only',
    prompt:
      'You are an explorer. Search widely first, then read only what matters, and stop once you can answer. Lead with the answer, cite path:line for each claim, and say what you looked for and did not find.',
  },
  {
    name: 'reviewer',
    description: 'finds faults in a change, read-only',
    ceiling: 'read-only',
    prompt:
      'You are a reviewer. Read the change and the code that it touches, and look for wrong results, lost data, security holes and missing tests. Report the worst first, each with path:line, the input that triggers it and a fix. Confirm a fault in the code before you report it, leave taste aside, and say so if you find none.',
  },
];

export const roles: Plugin = (plugin) => {
  const builtIn = new Map<Role, () => void>();
  /** A file takes the name even when it is broken, since it may have meant to allow less. */
  const offerBuiltIns = (taken: ReadonlySet<string>): void => {
    for (const role of BUILT_IN) {
      if (taken.has(role.name)) {
        builtIn.get(role)?.();
        builtIn.delete(role);
      } else if (!builtIn.has(role)) builtIn.set(role, plugin.roles.register(role));
    }
  };
  offerBuiltIns(new Set());
  let current = '[]';
  let undos: (() => void)[] = [];
  const source = catalogue<Role>(plugin, {
    name: 'roles',
    folders: ['.shoal/agents', '.claude/agents', '.github/agents', '.codex/agents', '.opencode/agents', '.opencode/agent'],
    personal: 'agents',
    pick: (name) => (/\.(md|toml)$/i.test(name) && !/^(\.|readme\b)/i.test(name) ? 'file' : undefined),
    nameOf: roleNameOf,
    parse: async (file) => (await import('./role-file')).parseRole(file, plugin),
    loaded(items, taken) {
      offerBuiltIns(taken);
      // Registering redraws the views, so it is done only for a change.
      const latest = JSON.stringify(items);
      if (latest === current) return;
      current = latest;
      for (const undo of undos) undo();
      undos = items.map((role) => plugin.roles.register(role));
    },
  });
  plugin.context.register(source);
  return () => plugin.host.report('roles', []);
};
