import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Json, Writer } from './dialect';
import { partOf, type Pace, type Part, type Usage } from './reply';
import type { ModelRequest } from './request';

/** Streams one reply, and stops early if the client hangs up. */
export async function play(
  parts: Part[],
  request: ModelRequest,
  response: ServerResponse,
  usage: Usage,
  usualPace: Pace,
): Promise<void> {
  const { firstTokenMs, charsPerSecond, chunkChars } = { ...usualPace, ...partOf(parts, 'pace')?.pace };
  const id = randomBytes(6).toString('hex');
  const send = (event: Json) => {
    if (typeof event === 'string' || event instanceof Uint8Array) return void response.write(event);
    response.write(`${event?.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  };
  let started: Writer | undefined;
  const writer = () => (started ??= request.dialect.writer({ id, model: 'scripted', usage, send }));

  // Each chunk has a due time, so that late timers do not add up.
  let due = request.startedAt + firstTokenMs;
  const spell = async (text: string, emit: (piece: string) => void) => {
    for (const piece of text.match(new RegExp(`[^]{1,${chunkChars}}`, 'gu')) ?? []) {
      if (response.destroyed) return;
      due += (1000 * piece.length) / charsPerSecond;
      if (due > performance.now()) await sleep(due - performance.now());
      emit(piece);
    }
  };

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const [index, part] of parts.entries()) {
    if (response.destroyed) return;
    if (typeof part === 'string') await spell(part, (piece) => writer().text(piece));
    else if (part.kind === 'think') await spell(part.text, (piece) => writer().think(piece));
    else if (part.kind === 'call') {
      if (due > performance.now()) await sleep(due - performance.now());
      writer().openCall({ ...part, id: part.id ?? `call_${id}_${index}` });
      await spell(part.arguments, writer().callArguments);
      if (!part.unfinished) writer().closeCall();
    } else if (part.kind === 'hold') {
      response.flushHeaders();
      const timer = part.keepAliveMs ? setInterval(send, part.keepAliveMs, ': keep-alive\n\n') : undefined;
      await Promise.race([request.over, Promise.allSettled([part.until ?? request.over])]);
      clearInterval(timer);
      due = performance.now();
    } else if (part.kind === 'raw') {
      part.chunks.forEach(send);
      if (index === parts.length - 1) return void response.end();
    } else if (part.kind === 'cut') {
      if (part.cleanly) return void response.end();
      request.endedAt = performance.now();
      response.flushHeaders();
      // Ending the socket, unlike destroying it, delivers what was written before the cut.
      return void response.socket?.end();
    }
  }
  if (response.destroyed) return;
  writer().end(partOf(parts, 'finish')?.reason ?? (partOf(parts, 'call') ? 'tool_calls' : 'stop'));
  response.end();
}
