// Shoal's requests to the user, put to an ACP client.
import type {
  AgentContext as Client,
  CreateElicitationResponse,
  PermissionOption,
  RequestPermissionResponse,
} from '@agentclientprotocol/sdk';
import type { Conversation } from '../core/conversation';
import type { Approval } from '../core/policy';
import { newsOf, withNews } from '../plugins/providers/external/acp/extension';
import type { Answer, Ask, EventOf } from '../protocol/events';

type Question = Extract<Ask, { kind: 'question' }>;
type Choice = PermissionOption & { optionId: Answer['decision'] };

async function askQuestion(client: Client, sessionId: string, ask: Question, signal: AbortSignal): Promise<Answer | undefined> {
  // Any text is an answer, so the options are no enum.
  const answer = { type: 'string', title: 'Answer', description: ask.options.join(' / ') || undefined };
  const requestedSchema = { type: 'object' as const, properties: { answer }, required: ['answer'] };
  const form = { sessionId, mode: 'form' as const, message: ask.question, requestedSchema, ...withNews({ ask }) };
  const reply = await client.request<CreateElicitationResponse>('elicitation/create', form, { cancellationSignal: signal });
  const text = (reply as { content?: { answer?: unknown } }).content?.answer;
  if (reply.action === 'accept' && typeof text === 'string') return { decision: 'allow', text };
  return reply.action === 'decline' ? { decision: 'deny' } : undefined;
}

function choicesFor({ grant, rule }: Approval): Choice[] {
  return [
    { optionId: 'allow', kind: 'allow_once', name: 'Allow' },
    ...(grant
      ? [{ optionId: 'conversation', kind: 'allow_always', name: `Allow for this conversation: ${grant.label}` } as const]
      : []),
    ...(rule ? [{ optionId: 'always', kind: 'allow_always', name: `Always allow: ${rule.label}` } as const] : []),
    { optionId: 'deny', kind: 'reject_once', name: 'Deny' },
  ];
}

/** Undefined when the client gives no answer. */
export async function askClient(
  conversation: Conversation,
  client: Client,
  { ask, agent, call, seq }: EventOf<'asked'>,
  { forms, signal }: { forms: boolean; signal: AbortSignal },
): Promise<Answer | undefined> {
  const sessionId = conversation.id;
  if (ask.kind === 'question') return forms ? askQuestion(client, sessionId, ask, signal).catch(() => undefined) : undefined;
  const approval: Approval = ask.kind === 'pause' ? { kind: 'approval', title: 'go on', detail: ask.message } : ask;
  const { parent, label } = conversation.agent(agent);
  const options = choicesFor(approval);
  const title = `${parent ? label : 'Shoal'} wants to ${approval.title}: ${approval.detail}`;
  const content = approval.reason
    ? [{ type: 'content' as const, content: { type: 'text' as const, text: approval.reason } }]
    : undefined;
  const request = {
    sessionId,
    toolCall: { toolCallId: String(call ?? seq), title, content },
    options,
    ...withNews({ ask: approval }),
  };
  const reply = await client
    .request<RequestPermissionResponse>('session/request_permission', request, { cancellationSignal: signal })
    .catch(() => undefined);
  const outcome = reply?.outcome;
  const choice = outcome?.outcome === 'selected' && options.find(({ optionId }) => optionId === outcome.optionId);
  return reply && choice ? { decision: choice.optionId, text: newsOf(reply).reason } : undefined;
}
