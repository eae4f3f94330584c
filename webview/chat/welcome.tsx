import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { ChatView, ModelView } from '../../src/protocol/view/chat';
import { Button, Icon } from '../common/controls';
import { focusRequest } from '../common/host';
import { run } from './actions';
import { draftOf } from './drafts';

const DEMO_REQUEST =
  'Start three subagents in parallel: map the packages folder, summarise the README, list the docs about subagents. Wait for all three, then merge the results.';

/** Shown while the model lacks what it needs. */
export function Welcome({ model: { name, exists } }: { model: ModelView }): VNode {
  return (
    <div class="welcome" data-testid="welcome">
      <Icon name="key" />
      <h2>{l10n.t('Welcome to Shoal')}</h2>
      <p class="muted">
        {exists && name
          ? l10n.t(
              "Paste an API key for {0} to start. It is kept in the editor's secret storage, and goes only to that server.",
              name,
            )
          : name
            ? l10n.t('There is no model {0}. Add it, or choose another.', name)
            : l10n.t('Add a model to start.')}
      </p>
      <div class="buttons">
        {exists && <Button onClick={() => run('setKey', { model: name })}>{l10n.t('Set API key')}</Button>}
        {!exists && name && <Button onClick={() => run('chooseModel')}>{l10n.t('Choose a model')}</Button>}
        <Button secondary={!!name} onClick={() => run('addModel')}>
          {exists ? l10n.t('Use another model') : l10n.t('Add a model')}
        </Button>
      </div>
    </div>
  );
}

export function Intro({ view }: { view: ChatView }): VNode {
  const { demo } = view.model;
  const everyday = [
    l10n.t('Survey this repository with three subagents'),
    l10n.t('Review my uncommitted changes for bugs, security and missing tests, in parallel'),
  ];
  const suggest = (text: string): void => {
    const draft = draftOf(view);
    draft.value = { ...draft.value, text };
    focusRequest.value = { attachments: [] };
  };
  return (
    <div class="welcome" data-testid="intro">
      <Icon name="type-hierarchy-sub" />
      <h2>{l10n.t('What shall we work on?')}</h2>
      <p class="muted">
        {demo
          ? l10n.t('This is a demo: a scripted model plays the request below, with real subagents and real tool calls.')
          : view.hasFolder
            ? l10n.t('Shoal splits a task between subagents that you can watch, steer, stop and undo.')
            : l10n.t('No folder is open, so agents cannot read or change files. Open one with File > Open Folder.')}
      </p>
      {view.hasFolder &&
        (demo ? [DEMO_REQUEST] : everyday).map((text) => (
          <button class="suggestion" onClick={() => suggest(text)}>
            {text}
          </button>
        ))}
    </div>
  );
}
