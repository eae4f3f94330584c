import '@vscode/codicons/dist/codicon.css';
import * as l10n from '@vscode/l10n';
import { type FunctionComponent, render, type VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import './base.css';
import { Icon, IconButton } from './controls';
import { connect, failure, received } from './host';

export function Failure(): VNode | null {
  if (failure.value === undefined) return null;
  return (
    <div class="banner error" role="alert">
      <Icon name="error" />
      <span class="grow">{failure.value}</span>
      <IconButton icon="close" label={l10n.t('Dismiss')} onClick={() => (failure.value = undefined)} />
    </div>
  );
}

/** Spinners that step together need one frame between them, and not one each. */
function alignSpinner({ animationName, target }: AnimationEvent): void {
  if (animationName === 'spin') for (const animation of (target as Element).getAnimations()) animation.startTime = 0;
}

/** Draws a page from each view that the extension sends. */
export function mount<View>(Page: FunctionComponent<{ view: View }>): void {
  function Root(): VNode {
    const view = received.value as View | undefined;
    useLayoutEffect(() => void document.body.toggleAttribute('data-ready', view !== undefined), [view === undefined]);
    return view === undefined ? <Failure /> : <Page view={view} />;
  }
  render(<Root />, document.body);
  document.addEventListener('animationstart', alignSpinner);
  connect();
}
