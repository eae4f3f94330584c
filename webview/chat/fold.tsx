import type { ComponentChildren, VNode } from 'preact';
import { Icon } from '../common/controls';
import { expand } from './actions';

interface Props {
  /** The key by which the host knows this part. */
  name: string;
  open: boolean;
  children: ComponentChildren;
  class?: string;
}

/** A heading that opens a part of the view. The host sends that part only while it is open. */
export function Fold({ name, open, children, class: extra = 'muted' }: Props): VNode {
  return (
    <button class={`fold line ${extra}`} aria-expanded={open} onClick={() => expand(name, !open)}>
      <Icon name={open ? 'chevron-down' : 'chevron-right'} />
      {children}
    </button>
  );
}
