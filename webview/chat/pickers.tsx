import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import { formatTokens } from '../../src/protocol/text';
import type { ChatView } from '../../src/protocol/view/chat';
import { Icon } from '../common/controls';
import { run } from './actions';
import { Unconfined } from './agent-row';

interface PickerProps {
  label: string;
  text: string;
  icon?: string;
  class: string;
  onClick(): void;
}

function Picker({ label, text, icon, class: kind, onClick }: PickerProps): VNode {
  return (
    <button class={`picker line ${kind}`} title={label} aria-label={label} aria-haspopup="listbox" onClick={onClick}>
      {icon && <Icon name={icon} />}
      <span class="clip">{text}</span>
      {!icon && <Icon name="chevron-down" />}
    </button>
  );
}

function Fill({ used, window }: { used: number; window: number }): VNode {
  const percent = Math.min(100, Math.ceil((100 * used) / window));
  const label = l10n.t('Context: {0} of {1} tokens', formatTokens(used), formatTokens(window));
  return (
    <span class="fill line figures" role="meter" aria-valuenow={percent} aria-label={label} title={label}>
      <span class="ring" style={{ '--percent': `${percent}%` }} />
      {percent}%
    </span>
  );
}

function Rights({ preset, trusted }: Pick<ChatView, 'preset' | 'trusted'>): VNode {
  const rights = { 'read-only': l10n.t('read-only'), workspace: l10n.t('workspace'), full: l10n.t('full') }[preset];
  return (
    <Picker
      class={`preset ${preset}`}
      icon={{ 'read-only': 'lock', workspace: 'shield', full: 'unlock' }[preset]}
      label={trusted ? l10n.t('Permissions: {0}', rights) : l10n.t('Permissions: {0}, as this workspace is not trusted', rights)}
      text={rights}
      onClick={() => run('choosePermissions')}
    />
  );
}

/** The model, its effort, the preset and how full the context is. */
export function Pickers({ view: { agent, native, model, preset, trusted, contextTokens } }: { view: ChatView }): VNode {
  const target = { agent: agent.key };
  const name = model.name || l10n.t('No model');
  const effort = model.effort || l10n.t('default');
  return (
    <>
      {native && (
        <Picker class="model" label={l10n.t('Model: {0}', name)} text={name} onClick={() => run('chooseModel', target)} />
      )}
      {model.effort !== undefined && (
        <Picker
          class={`effort ${model.effort ? '' : 'unset'}`}
          icon="lightbulb"
          label={l10n.t('Reasoning effort: {0}', effort)}
          text={effort}
          onClick={() => run('chooseEffort', target)}
        />
      )}
      {/* The preset does not bind an unconfined agent, so its shield would mislead. */}
      {agent.unconfined ? <Unconfined /> : <Rights preset={preset} trusted={trusted} />}
      <span class="grow" />
      {contextTokens > 0 && model.contextWindow !== undefined && <Fill used={contextTokens} window={model.contextWindow} />}
    </>
  );
}
