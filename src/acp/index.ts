// `shoal acp`: Shoal as an agent of the Agent Client Protocol. A session is a conversation, with a harness of its own.
import { Readable, Writable } from 'node:stream';
import {
  agent,
  type ClientCapabilities,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import { withNews } from '../plugins/providers/external/acp/extension';
import { CLIENT } from '../plugins/providers/external/client';
import { parseSettings, type SettingsInput } from '../protocol/settings';
import { messageOf } from '../protocol/text';
import { type Opening, openHarness } from './harness';
import { ServedSession } from './session';

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  sessionCapabilities: { resume: {}, list: {}, close: {} },
};

/** The SDK would answer any other error with only "Internal error" as its message. */
function explained<Context, Reply>(handler: (context: Context) => Reply | Promise<Reply>): (context: Context) => Promise<Reply> {
  return async (context) => {
    try {
      return await handler(context);
    } catch (error) {
      throw error instanceof RequestError ? error : new RequestError(RequestError.internalError().code, messageOf(error));
    }
  };
}

/** Serves on stdio until the input closes or a signal comes. Work in progress can then be resumed. */
export async function serveAcp(settings: SettingsInput[]): Promise<void> {
  parseSettings(...settings);
  const sessions = new Map<string, ServedSession>();
  let abilities: ClientCapabilities = {};

  const find = ({ sessionId }: { sessionId: string }): ServedSession => {
    const session = sessions.get(sessionId);
    if (!session) throw RequestError.sessionNotFound(sessionId);
    return session;
  };
  const open = async (params: Opening & { sessionId?: string }): Promise<ServedSession> => {
    const known = sessions.get(params.sessionId ?? '');
    if (known) return known;
    const { harness, ceiling } = openHarness(settings, params);
    try {
      await harness.plugins.loaded();
      const conversation = params.sessionId === undefined ? harness.create() : await harness.open(params.sessionId);
      const session = new ServedSession(conversation, connection.client, {
        ceiling,
        forms: Boolean(abilities.elicitation?.form),
      });
      sessions.set(conversation.id, session);
      return session;
    } catch (error) {
      await harness.dispose();
      throw error;
    }
  };
  const list = async (cwd: string): Promise<{ sessionId: string; cwd: string; title: string; updatedAt: string }[]> => {
    const { harness } = openHarness(settings, { cwd });
    const summaries = await harness.list().finally(() => harness.dispose());
    return summaries.map(({ id, title, updatedAt }) => ({
      sessionId: id,
      cwd,
      title,
      updatedAt: new Date(updatedAt).toISOString(),
    }));
  };

  const stdio = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>);
  const connection = agent({ name: CLIENT.name })
    .onRequest('initialize', ({ params }) => {
      abilities = params.clientCapabilities ?? {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: CLIENT,
        agentCapabilities: CAPABILITIES,
        ...withNews({ steers: true }),
      };
    })
    .onRequest(
      'session/new',
      explained(({ params }) => open(params).then(({ id, modes }) => ({ sessionId: id, modes }))),
    )
    .onRequest(
      'session/resume',
      explained(({ params }) => open(params).then(({ modes }) => ({ modes }))),
    )
    .onRequest(
      'session/load',
      explained(async ({ params }) => {
        const session = await open(params);
        await session.replay();
        return { modes: session.modes };
      }),
    )
    .onRequest(
      'session/list',
      explained(async ({ params }) => ({ sessions: await list(params.cwd ?? process.cwd()) })),
    )
    .onRequest(
      'session/prompt',
      explained(({ params }) => find(params).prompt(params.prompt)),
    )
    .onRequest(
      'session/set_mode',
      explained(({ params }) => find(params).setMode(params.modeId)),
    )
    .onRequest('session/close', async ({ params }) => {
      await find(params).close();
      sessions.delete(params.sessionId);
    })
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(stdio);

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.values()].map((session) => session.close()));
  if (connection.signal.reason instanceof MessageTooLargeError) throw connection.signal.reason;
}
