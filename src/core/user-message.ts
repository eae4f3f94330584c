import type { Draft } from '../protocol/events';
import type { AgentState } from '../protocol/state';
import { clip } from '../protocol/text';
import type { Conversation } from './conversation';
import { aside } from './log';

export interface UserMessage {
  text: string;
  attachments?: Draft<'message'>['attachments'];
  images?: { mime: string; data: Uint8Array }[];
}

const MOST_MESSAGE_CHARS = 20_000_000;
const MOST_IMAGE_BYTES = 20_000_000;
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** Checks a message, and stores its images. */
export function userMessage({ harness, log }: Conversation, agent: AgentState, message: string | UserMessage): Draft<'message'> {
  const { text, attachments, images }: UserMessage = typeof message === 'string' ? { text: message } : message;
  const chars = [{ text }, ...(attachments ?? [])].reduce((sum, part) => sum + part.text.length, 0);
  if (!text.trim() && !attachments?.length && !images?.length) throw new Error('The message is empty.');
  if (chars > MOST_MESSAGE_CHARS)
    throw new Error('The message is over 20 million characters. Put the text in a file, and name the file.');
  if (images?.length && !harness.isNative(agent))
    throw new Error(`${agent.provider} takes only text here. Save the image in the workspace, and name its path.`);
  if (images?.length && !harness.findModel(agent.model)?.images)
    throw new Error('This model does not take images. Choose another, or remove them.');
  const stored = images?.map(({ mime, data }) => {
    if (!IMAGE_TYPES.includes(mime) || data.length > MOST_IMAGE_BYTES)
      throw new Error('An image must be a PNG, JPEG, GIF or WebP of at most 20 MB.');
    return { mime, file: log.file.save(data, mime.slice('image/'.length)) };
  });
  return {
    type: 'message',
    agent: agent.id,
    kind: 'user',
    wake: 'now',
    text,
    ...(attachments && { attachments }),
    ...(stored && { images: stored }),
  };
}

/** A parent is told, without being woken, when the user writes to a child that works for it. */
export function noteForParent({ id, parent, label, mode }: AgentState, written: string): Draft<'message'>[] {
  if (!parent || mode === 'detached') return [];
  const text = `The user wrote to subagent ${id} (${label}): ${clip(written, 2000)}`;
  return [{ ...aside(parent, text), from: id }];
}
