import * as l10n from '@vscode/l10n';
import type { RefObject, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Lane, Span, TrajectoryView } from '../../src/protocol/view/trajectory';
import { Memo } from '../common/controls';
import { joined, nameOf, spending } from '../common/format';
import { elapsed, StatusIcon } from '../common/status';
import { act } from './actions';
import { duration, kindName } from './words';

const TICKS_IN_VIEW = 6;

/** How long at least one span of this kind lasted. Tool calls may overlap. */
function timeIn(spans: Span[], kinds: Span['kind'][], from: number, to: number): number {
  let [total, reached] = [0, from];
  for (const span of spans.filter(({ kind }) => kinds.includes(kind))) {
    const end = Math.min(span.to ?? to, to);
    total += Math.max(0, end - Math.max(span.from, reached));
    reached = Math.max(reached, end);
  }
  return total;
}

function SpanView({ span, origin, selected, first }: { span: Span; origin: number; selected: boolean; first: boolean }): VNode {
  const { key, kind, label, from, to, failed } = span;
  const style = { '--from': Math.max(0, from - origin), '--to': to === undefined ? 'var(--span)' : to - origin };
  if (kind === 'open') return <div class="span open" style={style} />;
  const title = joined([
    `${kindName(kind)}: ${label}`,
    to !== undefined && to > from && duration(to - from),
    failed && l10n.t('failed'),
  ]);
  return (
    <button
      class={`span ${kind} ${failed ? 'failed' : ''}`}
      style={style}
      title={title}
      aria-label={title}
      aria-pressed={selected}
      tabIndex={first || selected ? 0 : -1}
      onClick={() => act({ type: 'select', seq: key })}
    />
  );
}

/** A lane is one stop for Tab, and the arrow keys move along it. */
function moveAlong(event: KeyboardEvent): void {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = [...(event.currentTarget as Element).querySelectorAll('button')];
  buttons[buttons.indexOf(event.target as HTMLButtonElement) + step]?.focus();
}

function LaneView({ lane, from, to, selected }: { lane: Lane; from: number; to: number; selected?: number }): VNode {
  const { key, depth, status, spans, spent } = lane;
  const label = nameOf(key, lane.label);
  const time = (...kinds: Span['kind'][]): number => timeIn(spans, kinds, from, to);
  // A tool that asks the user is only waiting.
  const working = (...kinds: Span['kind'][]): number => time(...kinds, 'user') - time('user');
  const waiting = Math.max(0, time('open') - working('model', 'tool'));
  const times = l10n.t(
    'model {0} · tools {1} · waiting {2}',
    duration(working('model')),
    duration(working('tool')),
    duration(waiting),
  );
  const first = spans.find(({ kind }) => kind !== 'open');
  return (
    <div class="lane" role="group" aria-label={label} data-testid="lane">
      <div class="who" style={{ '--depth': Math.min(depth, 4) }} title={`${label}\n${times}\n${spending(spent)}`}>
        <div class="line">
          <StatusIcon status={status} />
          <button class="clip" onClick={() => act({ type: 'openAgent', agent: key })}>
            {label}
          </button>
        </div>
        <div class="clip muted times">{times}</div>
      </div>
      <div class="spans" onKeyDown={moveAlong}>
        {spans.map((span) => (
          <SpanView key={span.key} span={span} origin={from} selected={span.key === selected} first={span === first} />
        ))}
      </div>
    </div>
  );
}

function Axis({ from, span, zoom }: { from: number; span: number; zoom: number }): VNode {
  const wanted = span / (TICKS_IN_VIEW * zoom);
  const unit =
    wanted > 30_000
      ? 60_000 * 10 ** Math.max(0, Math.floor(Math.log10(wanted / 60_000)))
      : 10 ** Math.max(0, Math.floor(Math.log10(wanted)));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= wanted) ?? 10);
  const first = Math.ceil(from / step) * step;
  const ticks = Array.from({ length: Math.ceil((from + span * (1 - 0.06 / zoom) - first) / step) }, (_, k) => first + k * step);
  return (
    <div class="lane axis" aria-hidden="true">
      <div class="who" />
      <div class="spans">
        {ticks.map((tick) => (
          <span class="tick muted" style={{ '--from': tick - from }}>
            {tick === 0 ? '0' : duration(tick)}
          </span>
        ))}
      </div>
    </div>
  );
}

/** Zooming keeps the selected step in the middle, or else whatever was there. */
function useZoomCentre(zoom: number): RefObject<HTMLDivElement | null> {
  const scroller = useRef<HTMLDivElement>(null);
  const last = useRef(zoom);
  // Read before the new width is drawn, which may cut it short.
  const left = zoom === last.current ? 0 : (scroller.current?.scrollLeft ?? 0);
  useLayoutEffect(() => {
    const element = scroller.current;
    const names = element?.querySelector('.who')?.getBoundingClientRect();
    if (!element || !names || zoom === last.current) return;
    const half = (element.clientWidth - names.width) / 2;
    const step = element.querySelector('[aria-pressed="true"]')?.getBoundingClientRect();
    const centre = step ? element.scrollLeft + step.left + step.width / 2 - names.right : ((left + half) * zoom) / last.current;
    element.scrollLeft = centre - half;
    last.current = zoom;
  }, [zoom]);
  return scroller;
}

export function Lanes({ view, zoom }: { view: TrajectoryView; zoom: number }): VNode {
  const { lanes, from, selected } = view;
  const to = elapsed({ startedAt: 0, elapsedMs: view.to, since: view.since });
  const span = Math.max(1, to - from);
  const scroller = useZoomCentre(zoom);
  return (
    <div class="lanes" ref={scroller}>
      <div class="sheet" style={{ '--span': span, '--zoom': zoom }}>
        <Axis from={from} span={span} zoom={zoom} />
        {lanes.map((lane) => {
          const own = lane.key === selected?.agent ? selected.key : undefined;
          const grows = lane.spans.some((each) => (each.to ?? Infinity) > view.to);
          return (
            <Memo key={lane.key} on={[lane, from, grows && to, own]}>
              <LaneView lane={lane} from={from} to={to} selected={own} />
            </Memo>
          );
        })}
      </div>
    </div>
  );
}
