import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../../core/host';

export interface ConfigFile {
  root: string;
  path: string;
}

/** Of two servers with one name, that of the earlier file counts. */
export function configFiles({ roots }: Host): ConfigFile[] {
  const candidates = roots.flatMap((root) => ['.vscode/mcp.json', '.mcp.json'].map((name) => ({ root, path: join(root, name) })));
  return candidates.filter(({ path }) => existsSync(path));
}
