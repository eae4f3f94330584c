import type { Ref, TargetedKeyboardEvent, TextareaHTMLAttributes, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** The key code of every key press that an input method takes. Safari ends the composition first, and then sends only this. */
const INPUT_METHOD_KEY = 229;

interface Props extends Omit<TextareaHTMLAttributes<HTMLTextAreaElement>, 'onSubmit' | 'onChange'> {
  label: string;
  value: string;
  onChange(value: string): void;
  onSubmit(): void;
  onCancel?(): void;
  /** Returns true for a key that it has dealt with. */
  onKey?(event: TargetedKeyboardEvent<HTMLTextAreaElement>): boolean;
  takeFocus?: boolean;
  field?: Ref<HTMLTextAreaElement>;
}

/** Every text field of the chat, so that none sends while an input method is composing. */
export function Field({ label, onChange, onSubmit, onCancel, onKey, takeFocus, field, ...rest }: Props): VNode {
  const own = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (takeFocus) own.current?.focus();
  }, []);
  const onKeyDown = (event: TargetedKeyboardEvent<HTMLTextAreaElement>): void => {
    if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
    if (onKey?.(event)) return event.preventDefault();
    if (event.key === 'Escape') return onCancel?.();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    onSubmit();
  };
  return (
    <textarea
      class="field"
      rows={1}
      aria-label={label}
      placeholder={label}
      {...rest}
      ref={field ?? own}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}
