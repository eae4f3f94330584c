// Running one tool: its input, its failures, and its result's bounds.
import * as z from 'zod';
import type { Draft } from '../protocol/events';
import { isTooDeep, TOO_DEEP } from '../protocol/nesting';
import { clip, messageOf } from '../protocol/text';
import { deferred, onAbort } from './abort';
import { Refusal } from './policy';
import { bound, resultLimit } from './results';
import type { Tool, ToolContext, ToolResult } from './tool';

export type CallResult = ToolResult & Pick<Draft<'result'>, 'refused'>;

const ABORT_GRACE_MS = 6000;

export function parseInput(tool: Tool, args: string): unknown {
  let json: unknown;
  try {
    json = JSON.parse(args);
  } catch (error) {
    throw new Error(`The arguments are not valid JSON (${messageOf(error)}). Call ${tool.name} again with a JSON object.`, {
      cause: error,
    });
  }
  if (isTooDeep(json)) throw new Error(`The input ${TOO_DEEP}. Call ${tool.name} again with a flatter one.`);
  // Compiling a parser costs more than it saves for inputs this small.
  const parse = (value: unknown): z.ZodSafeParseResult<unknown> => tool.input.safeParse(value, { jitless: true });
  let parsed = parse(json);
  // Models often write null for an input that they mean to leave out.
  if (!parsed.success && typeof json === 'object' && json !== null)
    parsed = parse(Object.fromEntries(Object.entries(json).filter(([, value]) => value !== null)));
  if (parsed.success) return parsed.data;
  throw new Error(
    `Invalid arguments for ${tool.name}. Fix these and call it again:\n${clip(z.prettifyError(parsed.error), 2000)}`,
  );
}

export function failure(error: unknown): CallResult {
  return { error: true, text: messageOf(error), refused: error instanceof Refusal ? clip(error.subject, 200) : undefined };
}

/** Never rejects, and does not wait for ever on a tool that ignores its signal. */
export async function invoke(tool: Tool, input: unknown, ctx: ToolContext, resumed: boolean): Promise<CallResult> {
  const abandoned = deferred<CallResult>();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const undo = onAbort(ctx.signal, () => {
    if (tool.effect === 'delegate') return;
    timer = setTimeout(
      () => abandoned.resolve({ error: true, text: 'Stopped, but the tool did not end: its outcome is unknown.' }),
      ABORT_GRACE_MS,
    );
  });
  try {
    const result = await Promise.race([
      resumed && tool.resume ? tool.resume(input, ctx) : tool.run(input, ctx),
      abandoned.promise,
    ]);
    if (typeof result === 'string') return { text: result };
    // A plugin in plain JavaScript can return anything, and the log must hold only what it can read back.
    if (typeof (result as Partial<ToolResult> | undefined)?.text === 'string') return result;
    throw new Error(`${tool.name} ran, but its plugin returned neither a string nor { text }, so its outcome is unknown.`);
  } catch (error) {
    return failure(error);
  } finally {
    undo();
    clearTimeout(timer);
  }
}

/** The text as the model gets it. */
export function resultText({ conversation, agent }: ToolContext, { text, error }: ToolResult): string {
  const marked = error && !text.startsWith('Error:') ? `Error: ${text}` : text || '(no output)';
  return bound(conversation, marked, resultLimit(conversation, agent));
}
