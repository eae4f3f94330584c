// The only file that imports the toolkit, which is retired upstream.
import { provideVSCodeDesignSystem, vsCodeButton, vsCodeTag } from '@vscode/webview-ui-toolkit';
import { type ComponentChildren, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';

provideVSCodeDesignSystem().register(vsCodeButton(), vsCodeTag());

interface ButtonProps {
  children: ComponentChildren;
  onClick(): void;
  secondary?: boolean;
  title?: string;
}

export function Button({ children, onClick, secondary, title }: ButtonProps): VNode {
  return h('vscode-button', { appearance: secondary ? 'secondary' : 'primary', title, onClick }, children) as VNode;
}

export function Tag({ children, title }: { children: ComponentChildren; title?: string }): VNode {
  return h('vscode-tag', { title }, children) as VNode;
}

/** Decoration, unless it has a label. */
export function Icon({ name, label, tone }: { name: string; label?: string; tone?: string }): VNode {
  const classes = `codicon codicon-${name}${name === 'loading' ? ' spin' : ''} ${tone ?? ''}`;
  return label ? <i class={classes} role="img" aria-label={label} title={label} /> : <i class={classes} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  onClick(): void;
  expanded?: boolean;
  disabled?: boolean;
  class?: string;
}

/** A plain element, since a long transcript has hundreds. */
export function IconButton({ icon, label, onClick, expanded, disabled, class: extra = '' }: IconButtonProps): VNode {
  return (
    <button
      class={`icon-button codicon codicon-${icon} ${extra}`}
      title={label}
      aria-label={label}
      aria-expanded={expanded}
      disabled={disabled}
      onClick={onClick}
    />
  );
}

/** Text from a tool. It can scroll, so the keyboard must reach it. */
export function Output({ text }: { text: string }): VNode {
  return (
    <pre class="output" tabIndex={0}>
      {text}
    </pre>
  );
}

/** Draws its child again only when one of `on` has changed. A delta keeps the identity of all that it leaves alone. */
export function Memo({ on, children }: { on: unknown[]; children: VNode }): VNode {
  return useMemo(() => children, on);
}
