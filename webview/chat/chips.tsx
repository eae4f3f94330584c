// What goes with the message that is being written: files, selections, problems and images.
import type { Signal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { VNode } from 'preact';
import type { ModelView } from '../../src/protocol/view/chat';
import type { ComposerDraft } from '../../src/protocol/view/messages';
import { Icon, IconButton, Memo } from '../common/controls';
import { failure } from '../common/host';

const MOST_IMAGE_BYTES = 20_000_000;

export function addImages(event: ClipboardEvent, draft: Signal<ComposerDraft>, model: ModelView): void {
  const files = [...(event.clipboardData?.files ?? [])].filter(({ type }) => type.startsWith('image/'));
  // Office programs put a picture of copied text beside the text itself.
  if (files.length === 0 || event.clipboardData?.types.includes('text/rtf')) return;
  event.preventDefault();
  for (const file of files) {
    if (!model.images) failure.value = l10n.t('This model does not take images. Choose another to paste one.');
    else if (file.size > MOST_IMAGE_BYTES) failure.value = l10n.t('An image can have at most 20 MB.');
    else {
      const reader = new FileReader();
      reader.onload = () => {
        const base64 = (reader.result as string).split(',')[1] ?? '';
        draft.value = { ...draft.value, images: [...draft.value.images, { mime: file.type, base64 }] };
      };
      reader.readAsDataURL(file);
    }
  }
}

function Thumbnail({ image }: { image: ComposerDraft['images'][number] }): VNode {
  return <img src={`data:${image.mime};base64,${image.base64}`} alt="" />;
}

export function Chips({ draft }: { draft: Signal<ComposerDraft> }): VNode | null {
  const { attachments, images } = draft.value;
  if (attachments.length + images.length === 0) return null;
  const chip = (icon: VNode, label: string, rest: Partial<ComposerDraft>): VNode => (
    <span class="chip" title={label} data-testid="chip">
      {icon}
      <span class="clip">{label}</span>
      <IconButton icon="close" label={l10n.t('Remove {0}', label)} onClick={() => (draft.value = { ...draft.value, ...rest })} />
    </span>
  );
  return (
    <div class="chips">
      {attachments.map(({ label }, k) =>
        chip(<Icon name={label.endsWith('/') ? 'folder' : 'file'} />, label, { attachments: attachments.toSpliced(k, 1) }),
      )}
      {images.map((image, k) =>
        chip(
          <Memo on={[image]}>
            <Thumbnail image={image} />
          </Memo>,
          l10n.t('Image {0}', k + 1),
          { images: images.toSpliced(k, 1) },
        ),
      )}
    </div>
  );
}
