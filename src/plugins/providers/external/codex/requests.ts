// What Codex asks of its client.
import type { Asking, Listener } from '../adapter';
import type { Handlers } from '../rpc';
import { type Item, pathsOf, scriptOf } from './items';

interface Request {
  itemId: string;
  reason?: string | null;
}

interface CommandRequest extends Request {
  kind?: string;
  command?: string | null;
  cwd?: string | null;
  additionalPermissions?: { network?: { enabled?: boolean | null } | null; fileSystem?: unknown } | null;
  networkApprovalContext?: { host: string } | null;
}

interface Question {
  id: string;
  question: string;
  isSecret: boolean;
  options: { label: string }[] | null;
}

export class Requests {
  /** A request to change files names only its item. */
  readonly items = new Map<string, Item>();
  readonly #open = new Map<unknown, AbortController>();

  constructor(
    private readonly listener: Listener,
    private readonly cwd: string,
  ) {}

  readonly handlers: Handlers['requests'] = {
    'item/commandExecution/requestApproval': async (request: CommandRequest, id) =>
      decision(await this.#command(request, this.#asking(id, request.itemId))),

    'item/fileChange/requestApproval': async ({ itemId }: Request, id) => {
      const item = this.items.get(itemId);
      if (item?.type !== 'fileChange') return decision('It is not known what would change.');
      const writes = pathsOf(item.changes).map((path) => ({ kind: 'write' as const, path }));
      return decision(await this.listener.permit(writes, this.#asking(id, itemId)));
    },

    'item/permissions/requestApproval': async ({ permissions, reason }: Request & { permissions: object }, id) => {
      const approval = {
        title: 'have more rights for this turn',
        detail: JSON.stringify(permissions),
        reason: reason ?? undefined,
      };
      return { permissions: (await this.listener.approve(approval, this.#asking(id))) ? {} : permissions, scope: 'turn' };
    },

    'mcpServer/elicitation/request': async ({ serverName, message }: { serverName: string; message: string }, id) => {
      const refused = await this.listener.approve(
        { title: `use the MCP server ${serverName}`, detail: message },
        this.#asking(id),
      );
      return refused ? { action: 'decline', content: null } : { action: 'accept', content: {} };
    },

    'item/tool/requestUserInput': async ({ questions }: { questions: Question[] }, id) => {
      const asking = this.#asking(id);
      const answers: Record<string, { answers: string[] }> = {};
      // An answer is logged, so no secret is asked for.
      for (const { id: key, question, options } of questions.filter(({ isSecret }) => !isSecret)) {
        const labels = (options ?? []).map(({ label }) => label);
        const { text } = await this.listener.ask({ kind: 'question', question, options: labels }, asking);
        answers[key] = { answers: text ? [text] : [] };
      }
      return { answers };
    },
  };

  resolved(id: unknown): void {
    this.#open.get(id)?.abort();
    this.#open.delete(id);
  }

  #asking(id: unknown, call?: string): Asking {
    const controller = new AbortController();
    this.#open.set(id, controller);
    return { call, signal: controller.signal };
  }

  #command(request: CommandRequest, asking: Asking): Promise<string | undefined> {
    const { kind = 'command', command, cwd, networkApprovalContext: network, additionalPermissions: more } = request;
    const reason = request.reason ?? undefined;
    if (network) return this.listener.approve({ title: 'reach the network', detail: network.host, reason }, asking);
    if (kind !== 'command' || !command)
      return this.listener.approve({ title: 'act outside its sandbox', detail: command ?? kind, reason }, asking);
    // The user's rules are about commands in the working folder.
    const move = cwd && cwd !== this.cwd ? `cd '${cwd.replaceAll("'", `'\\''`)}' && ` : '';
    const escalate = more?.network?.enabled && !more.fileSystem ? 'network' : 'full';
    return this.listener.permit([{ kind: 'command', command: move + scriptOf(command), escalate, reason }], asking);
  }
}

function decision(refused: string | undefined): { decision: string } {
  return { decision: refused ? 'decline' : 'accept' };
}
