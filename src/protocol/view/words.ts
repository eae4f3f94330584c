// Wording that the pages and the editor's own views share. Each passes in its `l10n`.
import { LEAD } from '../state';
import { formatDuration } from '../text';
import type { Status } from '../tree';

interface L10n {
  t(text: string, ...values: string[]): string;
}

/** Spells out what hides or reorders text, or pushes it out of sight, so that the user approves what is really there. */
export function visible(text: string): string {
  return text
    .replace(/[^\P{Cc}\n\t]|\p{Cf}/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`)
    .replace(/\n(?:[^\S\n]*\n){3,}/g, (blank) => `\n↵ × ${blank.split('\n').length - 2}\n`);
}

/** Models choose their children's labels, which must neither pass for the lead's nor reorder the words around them. */
export function agentName(l10n: L10n, id: string, label: string): string {
  const lead = l10n.t('Lead');
  if (id === LEAD) return lead;
  const name = label.replace(/\p{Bidi_Control}/gu, '');
  return name
    .replace(/\p{Cf}/gu, '')
    .trim()
    .toLowerCase() === lead.toLowerCase()
    ? `${name} (${id})`
    : name;
}

export function statusName(l10n: L10n, status: Status): string {
  return {
    running: l10n.t('running'),
    waiting: l10n.t('waiting for you'),
    idle: l10n.t('idle'),
    done: l10n.t('done'),
    stopped: l10n.t('stopped'),
    failed: l10n.t('failed'),
  }[status];
}

/** Translates what an agent's row says while it waits, with the time that is left. */
export function noteText(l10n: L10n, note: string, leftMs: number): string {
  const known = new Map([
    ['retrying', l10n.t('retrying')],
    ['stalled', l10n.t('stalled')],
    ['paused', l10n.t('paused')],
    ['starting', l10n.t('starting')],
    ['compacting', l10n.t('compacting')],
    ['queued', l10n.t('queued')],
    ['starting MCP servers', l10n.t('starting MCP servers')],
  ]);
  const text = known.get(note) ?? note;
  return leftMs > 0 ? l10n.t('{0} in {1}', text, formatDuration(Math.max(1000, leftMs))) : text;
}

/** Translates an approval's title. The gate words it in English, since models read it too. */
export function wish(l10n: L10n, title: string): string {
  const fixed = new Map([
    ['run a command', l10n.t('run a command')],
    ['run a command with network access', l10n.t('run a command with network access')],
    ['run a command outside the sandbox', l10n.t('run a command outside the sandbox')],
    ['read outside the workspace', l10n.t('read outside the workspace')],
    ['write outside the workspace', l10n.t('write outside the workspace')],
    ['read a file that may hold secrets', l10n.t('read a file that may hold secrets')],
    ['change a protected file', l10n.t('change a protected file')],
    ['read a file', l10n.t('read a file')],
    ['change a file', l10n.t('change a file')],
    ['delete a file', l10n.t('delete a file')],
    ['move a file', l10n.t('move a file')],
    ['fetch a page', l10n.t('fetch a page')],
    ['use a tool', l10n.t('use a tool')],
    ['reach the network', l10n.t('reach the network')],
    ['act outside its sandbox', l10n.t('act outside its sandbox')],
    ['have more rights for this turn', l10n.t('have more rights for this turn')],
    ['use DeepSeek Harness with network access', l10n.t('use DeepSeek Harness with network access')],
    ["use DeepSeek Harness outside Shoal's sandbox", l10n.t("use DeepSeek Harness outside Shoal's sandbox")],
  ]);
  const [, start = '', name = ''] =
    /^(fetch pages from|(?:start|connect to|use) the MCP server|use) (.+)$/.exec(visible(title)) ?? [];
  const named = new Map([
    ['fetch pages from', l10n.t('fetch pages from {0}', name)],
    ['use', l10n.t('use {0}', name)],
    ['use the MCP server', l10n.t('use the MCP server {0}', name)],
    ['start the MCP server', l10n.t('start the MCP server {0}', name)],
    ['connect to the MCP server', l10n.t('connect to the MCP server {0}', name)],
  ]);
  return fixed.get(title) ?? named.get(start) ?? visible(title);
}
