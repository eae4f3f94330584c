import { useSignal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { TrajectoryView } from '../src/protocol/view/trajectory';
import { Failure, mount } from './common/mount';
import './trajectory/trajectory.css';
import { IconButton } from './common/controls';
import { exactSpending, spending } from './common/format';
import { act } from './trajectory/actions';
import { Inspector } from './trajectory/inspector';
import { Lanes } from './trajectory/lanes';
import { kindName } from './trajectory/words';

const MOST_ZOOM = 64;
const LEGEND = ['model', 'tool', 'open', 'user', 'spawn', 'message', 'notice'] as const;

function Trajectory({ view }: { view: TrajectoryView }): VNode {
  const { title, lanes, earlier, later, spent, selected } = view;
  const zoom = useSignal(1);
  return (
    <main>
      <div class="line top">
        <h1 class="clip grow">{title || l10n.t('Trajectory')}</h1>
        <span class="clip muted small" title={exactSpending(spent)}>
          {spending(spent)}
        </span>
        {(earlier || later) && (
          <>
            <IconButton
              icon="arrow-left"
              label={l10n.t('Earlier')}
              disabled={!earlier}
              onClick={() => act({ type: 'page', to: 'earlier' })}
            />
            <IconButton
              icon="arrow-right"
              label={l10n.t('Later')}
              disabled={!later}
              onClick={() => act({ type: 'page', to: 'later' })}
            />
          </>
        )}
        <IconButton icon="zoom-out" label={l10n.t('Zoom out')} disabled={zoom.value === 1} onClick={() => (zoom.value /= 2)} />
        <IconButton
          icon="zoom-in"
          label={l10n.t('Zoom in')}
          disabled={zoom.value === MOST_ZOOM}
          onClick={() => (zoom.value *= 2)}
        />
      </div>
      <ul class="plain legend muted small">
        {LEGEND.map((kind) => (
          <li class="line">
            <span class={`span ${kind}`} />
            {kindName(kind)}
          </li>
        ))}
      </ul>
      <Failure />
      {lanes.length > 0 ? (
        <Lanes view={view} zoom={zoom.value} />
      ) : (
        <p class="hint muted">{l10n.t('Nothing has run in this conversation yet.')}</p>
      )}
      {selected && <Inspector key={selected.key} selected={selected} />}
      {!selected && lanes.length > 0 && (
        <p class="hint muted">{l10n.t('Click a step to see what the model was sent and what it answered.')}</p>
      )}
    </main>
  );
}

mount(Trajectory);
