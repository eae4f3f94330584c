// What the user has allowed for good. Each rule is a file of its own, named by its workspace and key, so that several
// windows can add and remove rules with no lock, and so that a damaged file costs nothing but its label.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../../core/host';
import { ifMissing } from '../errors';

export interface Rule {
  key: string;
  label: string;
}

export interface SavedRule {
  file: string;
  label: string;
  /** The working folder that it holds for. */
  workspace?: string;
}

const folderOf = ({ dataDir }: Host): string => join(dataDir, 'approvals');

function fileOf(host: Host, key: string): string {
  const hash = createHash('sha256').update(JSON.stringify([host.roots[0], key]));
  return join(folderOf(host), `${hash.digest('hex').slice(0, 32)}.json`);
}

export function hasRule(host: Host, key: string): boolean {
  return existsSync(fileOf(host, key));
}

export async function saveRule(host: Host, { key, label }: Rule): Promise<void> {
  await mkdir(folderOf(host), { recursive: true, mode: 0o700 });
  await writeFile(fileOf(host, key), `${JSON.stringify({ workspace: host.roots[0], label })}\n`, { mode: 0o600 });
}

async function readRule(file: string): Promise<SavedRule> {
  try {
    const { label, workspace } = JSON.parse((await readFile(file, 'utf8')).trim()) as Partial<SavedRule>;
    return { file, label: String(label), workspace: typeof workspace === 'string' ? workspace : undefined };
  } catch {
    return { file, label: `Unreadable: ${file}` };
  }
}

/** Those of every workspace. */
export async function listRules(host: Host): Promise<SavedRule[]> {
  const names = ((await readdir(folderOf(host)).catch(ifMissing)) ?? []).filter((name) => name.endsWith('.json'));
  const rules = await Promise.all(names.map((name) => readRule(join(folderOf(host), name))));
  return rules.sort((a, b) => a.label.localeCompare(b.label));
}

export function removeRule({ file }: SavedRule): Promise<void> {
  return rm(file, { force: true });
}
