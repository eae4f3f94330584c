// What the composer offers after `/` and `@`.
import * as l10n from '@vscode/l10n';
import { useEffect, useState } from 'preact/hooks';
import { LEAD } from '../../src/protocol/state';
import type { Command, Mention } from '../../src/protocol/view/messages';
import { act, ask, run } from './actions';

export interface Completion {
  icon: string;
  label: string;
  description?: string;
  mention?: Mention;
  run?(agent: string): void;
}

export function slashCommands(): Completion[] {
  const command = (name: string, icon: string, id: Command, description: string, forAgent = false): Completion => ({
    icon,
    label: `/${name}`,
    description,
    run: (agent) => run(id, forAgent ? { agent } : undefined),
  });
  return [
    command('new', 'add', 'newConversation', l10n.t('Start a new conversation')),
    command('history', 'history', 'history', l10n.t('Open a past conversation')),
    command('fork', 'repo-forked', 'forkFromHere', l10n.t('Fork subagent from here'), true),
    command('subagent', 'type-hierarchy-sub', 'newSubagent', l10n.t('Start a subagent on any backend')),
    command('ralph', 'sync', 'startRalph', l10n.t('Repeat one objective until it is met')),
    command('changes', 'diff-multiple', 'showChanges', l10n.t('Review changes'), true),
    command('compact', 'fold', 'compact', l10n.t('Shrink the context'), true),
    command('model', 'chip', 'chooseModel', l10n.t('Choose a model'), true),
    command('effort', 'lightbulb', 'chooseEffort', l10n.t('Choose the reasoning effort'), true),
    command('permissions', 'shield', 'choosePermissions', l10n.t('Choose what agents may do')),
    command('tools', 'tools', 'configureTools', l10n.t('Switch tools on or off')),
    command('trajectory', 'graph', 'showTrajectory', l10n.t('Show the timeline of all agents')),
    command('export', 'export', 'export', l10n.t('Export as Markdown')),
    command('settings', 'gear', 'openSettings', l10n.t('Open settings')),
    {
      icon: 'stop-circle',
      label: '/stop',
      description: l10n.t('Stop all agents'),
      run: () => act({ type: 'stop', agent: LEAD }),
    },
  ];
}

/** The `@word` that ends at the caret. Chinese puts no space before it, and an e-mail address has a letter there. */
export function mentionAt(text: string, caret: number): { query: string; start: number } | undefined {
  const query = /(?<![\w.@-])@([^\s@]*)$/.exec(text.slice(Math.max(0, caret - 200), caret))?.[1];
  return query === undefined ? undefined : { query, start: caret - query.length - 1 };
}

/** `stale` is set while the matches are those of an earlier query. */
export function useCompletions(text: string, caret: number): { completions: Completion[]; stale: boolean } {
  const query = mentionAt(text, caret)?.query;
  const [found, setFound] = useState<{ query: string; mentions: Mention[] }>();
  useEffect(() => {
    if (query === undefined) return setFound(undefined);
    let current = true;
    void ask<Mention[]>({ type: 'mentions', query }).then(
      (reply) => current && setFound({ query, mentions: reply?.value ?? [] }),
    );
    return () => void (current = false);
  }, [query]);
  if (/^\/\w*$/.test(text))
    return { completions: slashCommands().filter(({ label }) => label.startsWith(text.toLowerCase())), stale: false };
  const completions = (query === undefined ? [] : (found?.mentions ?? [])).map((mention): Completion => {
    const cut = mention.label.lastIndexOf('/', mention.label.length - 2) + 1;
    return {
      icon: mention.label.endsWith('/') ? 'folder' : 'file',
      label: mention.label.slice(cut),
      description: mention.label.slice(0, cut),
      mention,
    };
  });
  return { completions, stale: found?.query !== query };
}
