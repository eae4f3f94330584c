// What an ACP agent asks of its client.
import type {
  CreateElicitationRequest,
  CreateElicitationResponse,
  ElicitationSchema,
  PermissionOptionKind,
  RequestPermissionRequest,
  RequestPermissionResponse,
  StringPropertySchema,
  ToolKind,
} from '@agentclientprotocol/sdk';
import type { Approval } from '../../../../core/policy';
import type { Listener } from '../adapter';
import { type Call, commandOf } from './calls';
import { newsOf, withNews } from './extension';

const WANTS: Partial<Record<ToolKind, string>> = {
  execute: 'run a command',
  read: 'read a file',
  edit: 'change a file',
  delete: 'delete a file',
  move: 'move a file',
  fetch: 'fetch a page',
};

function approvalOf(call: Call): Omit<Approval, 'kind'> {
  const paths = call.kind === 'execute' ? '' : call.locations?.map(({ path }) => path).join('\n');
  const input = call.rawInput === undefined ? '' : JSON.stringify(call.rawInput);
  const detail = commandOf(call) ?? (paths || [call.title, input].filter(Boolean).join(' ') || `its call ${call.toolCallId}`);
  return { title: WANTS[call.kind ?? 'other'] ?? 'use a tool', detail };
}

/** It never chooses "always", which the agent would remember outside Shoal. */
export async function answerPermission(
  listener: Listener,
  request: RequestPermissionRequest,
  call: () => Call,
  signal: AbortSignal,
): Promise<RequestPermissionResponse> {
  const asking = { call: request.toolCall.toolCallId, signal };
  const { ask } = newsOf(request);
  let allowed: boolean;
  let reason: string | undefined;
  if (ask?.kind === 'approval') {
    // Another Shoal has applied the preset already, so what it still asks is for the user.
    const { decision, text } = await listener.ask(ask, asking);
    if (decision === 'withdrawn' || decision === 'unattended') return { outcome: { outcome: 'cancelled' } };
    [allowed, reason] = [decision !== 'deny', text];
  } else {
    allowed = (await listener.approve(approvalOf(call()), asking)) === undefined;
  }
  const kind: PermissionOptionKind = allowed ? 'allow_once' : 'reject_once';
  const option = request.options.find((each) => each.kind === kind);
  if (!option || signal.aborted) return { outcome: { outcome: 'cancelled' } };
  return { outcome: { outcome: 'selected', optionId: option.optionId }, ...withNews({ reason }) };
}

/** A form of text fields is asked as one question a field. Any other is declined. */
export async function answerForm(
  listener: Listener,
  request: CreateElicitationRequest,
  signal: AbortSignal,
): Promise<CreateElicitationResponse> {
  const { properties = {} } = request.mode === 'form' ? (request.requestedSchema as ElicitationSchema) : {};
  const fields = Object.entries(properties);
  if (fields.length === 0 || fields.some(([, { type }]) => type !== 'string')) return { action: 'decline' };
  const { ask } = newsOf(request);
  const content: Record<string, string> = {};
  for (const [name, field] of fields as [string, StringPropertySchema][]) {
    const question = fields.length > 1 ? `${request.message}\n${field.title ?? name}` : request.message;
    const options = ask?.kind === 'question' ? ask.options : (field.enum ?? field.oneOf?.map((option) => option.const) ?? []);
    const { decision, text } = await listener.ask({ kind: 'question', question, options }, { signal });
    if (!text || decision === 'deny') return { action: decision === 'deny' ? 'decline' : 'cancel' };
    content[name] = text;
  }
  return { action: 'accept', content };
}
