import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ChatView } from '../src/protocol/view/chat';
import { Failure, mount } from './common/mount';
import './chat/chat.css';
import { Background, Breadcrumb, Resume, Totals } from './chat/bars';
import { Composer } from './chat/composer';
import { headingOf, Requests } from './chat/requests';
import { Transcript } from './chat/transcript';
import { describeOutcome } from './chat/words';
import { Memo } from './common/controls';

/** For a screen reader, which would drown in streamed text. */
function announcement({ requests: [request], agent }: ChatView): string {
  if (request) return l10n.t('Waiting for you. {0}', headingOf(request));
  if (agent.busy) return l10n.t('Shoal is working.');
  return agent.outcome === undefined ? '' : l10n.t('The turn has ended. {0}', describeOutcome(agent.outcome));
}

/** When the button that had the focus goes away, the keyboard goes on from the composer. */
function useFocusRescue(): void {
  const last = useRef<Element>(null);
  last.current = document.activeElement;
  useLayoutEffect(() => {
    if (last.current?.isConnected === false && document.hasFocus())
      document.querySelector<HTMLElement>('.composer textarea')?.focus();
  });
}

function Chat({ view }: { view: ChatView }): VNode {
  const { key, agent, ancestors, requests, waiting, background, model } = view;
  useFocusRescue();
  return (
    <main data-busy={agent.busy} data-agent={agent.key} style={view.tokenColours}>
      <h1 class="unseen">{l10n.t('Shoal chat')}</h1>
      <Breadcrumb agent={agent} ancestors={ancestors} />
      <Transcript key={key} view={view} />
      <div class="dock">
        <Memo on={[background]}>
          <Background background={background} />
        </Memo>
        <Memo on={[requests, waiting]}>
          <Requests requests={requests} waiting={waiting} />
        </Memo>
        <Resume resume={view.resume} />
        <Failure />
        <Memo on={[key, agent.inTurn, model, view.preset, view.trusted, view.contextTokens]}>
          <Composer view={view} />
        </Memo>
        <Totals spent={view.spent} demo={model.demo} />
      </div>
      <div class="unseen" role="status">
        {announcement(view)}
      </div>
    </main>
  );
}

mount(Chat);
