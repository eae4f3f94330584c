import { signal, useSignal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { HLJSApi } from 'highlight.js';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { IconButton } from '../common/controls';
import { act, ask } from './actions';

const MOST_HIGHLIGHTED_CHARS = 30_000;
const COPIED_MS = 1500;

const highlighter = signal<HLJSApi>();
let loading: Promise<unknown> | undefined;

function loadHighlighter(): HLJSApi | undefined {
  loading ??= import('highlight.js/lib/common').then((module) => (highlighter.value = module.default));
  return highlighter.value;
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const copied = useSignal(false);
  const copy = async (): Promise<void> => {
    copied.value = (await ask({ type: 'copy', text })) !== undefined;
    setTimeout(() => (copied.value = false), COPIED_MS);
  };
  return <IconButton icon={copied.value ? 'check' : 'copy'} label={label} onClick={() => void copy()} />;
}

export function CodeBlock({ code, language, growing = false }: { code: string; language?: string; growing?: boolean }): VNode {
  const hljs = language && !growing && code.length <= MOST_HIGHLIGHTED_CHARS ? loadHighlighter() : undefined;
  const html = useMemo(
    () => (language && hljs?.getLanguage(language) ? hljs.highlight(code, { language, ignoreIllegals: true }).value : undefined),
    [hljs, code, language],
  );
  return (
    <div class="code-block" data-testid="code-block">
      <div class="toolbar">
        <IconButton icon="insert" label={l10n.t('Insert at cursor')} onClick={() => act({ type: 'insert', text: code })} />
        <CopyButton text={code} label={l10n.t('Copy code')} />
      </div>
      <pre tabIndex={0}>
        {html === undefined ? <code>{code}</code> : <code key="highlighted" dangerouslySetInnerHTML={{ __html: html }} />}
      </pre>
    </div>
  );
}
