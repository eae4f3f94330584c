import type { Access, Decision } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { findSandbox } from '../sandbox';
import { findShell } from '../shell/interpreter';
import { ALLOW, ask, deny, denyReadOnly } from './decisions';
import { discardWarning } from './discards';
import { isHarmless } from './harmless';
import { hasRule, type Rule } from './rules';

type Command = Extract<Access, { kind: 'command' }>;
type Level = NonNullable<Command['escalate']>;

/** Linux passes no longer argument to a program. */
const MOST_COMMAND_BYTES = 128 * 1024 - 1;
const NETWORK = { key: 'network', label: 'Use the network in the sandbox' };
const TITLES = { network: 'run a command with network access', full: 'run a command outside the sandbox' };
/** The parser is for bash. These characters mean the same to PowerShell. */
const PLAIN_IN_POWERSHELL = /^[\w ./:=-]+$/;

async function wordsOf({ host }: AgentContext, command: string): Promise<string[] | undefined> {
  if ((await findShell(host)).kind === 'powershell' && !PLAIN_IN_POWERSHELL.test(command)) return undefined;
  return (await import('./parse')).literalWords(command);
}

function ruleFor(level: Level, words: string[], command: string): Rule {
  const where = level === 'network' ? 'with network access' : 'outside the sandbox';
  return { key: `command ${level} ${JSON.stringify(words)}`, label: `Run ${where}: ${command.trim()}` };
}

async function decideEscalation(ctx: AgentContext, command: string, level: Level, reason: string | undefined): Promise<Decision> {
  const { rights, host } = ctx;
  if (level === 'network' && rights.grants.has(NETWORK.key)) return ALLOW;
  // A saved command such as `npm test` may well write.
  const words = rights.preset === 'read-only' ? undefined : await wordsOf(ctx, command);
  const covering = words ? [level, 'full' as const].map((each) => ruleFor(each, words, command)) : [];
  if (covering.some(({ key }) => rights.grants.has(key) || hasRule(host, key))) return ALLOW;
  const [rule] = covering;
  return ask({ title: TITLES[level], detail: command, reason, grant: level === 'network' ? NETWORK : rule, rule });
}

async function decideConfinement(ctx: AgentContext, { command, escalate, reason }: Command): Promise<Decision> {
  const { rights, host } = ctx;
  if (rights.preset === 'full') return ALLOW;
  if (rights.preset === 'read-only' && escalate) return denyReadOnly('escalate a command', host.trusted);
  const sandbox = await findSandbox(host);
  if (!('missing' in sandbox)) return escalate ? decideEscalation(ctx, command, escalate, reason) : ALLOW;

  sandbox.announce();
  const words = (await findShell(host)).kind === 'powershell' ? undefined : await wordsOf(ctx, command);
  if (words && (await isHarmless(ctx, words))) return ALLOW;
  return decideEscalation(ctx, command, 'full', [reason, `No sandbox works here: ${sandbox.missing}`].filter(Boolean).join('\n'));
}

export async function decideCommand(ctx: AgentContext, access: Command): Promise<Decision> {
  if (Buffer.byteLength(access.command) > MOST_COMMAND_BYTES)
    return deny('The command is over 128 KB. Put the text in a file with the write tool, and name the file.');
  const decision = await decideConfinement(ctx, access);
  if (decision.verdict === 'deny' || (decision.verdict === 'allow' && ctx.rights.preset === 'read-only')) return decision;
  const warning = await discardWarning(ctx, access.command);
  if (warning === undefined) return decision;
  // No preset, rule or grant covers this, so there is no setting to name either.
  if (!ctx.host.interactive)
    return deny(`${warning} Nobody is there to approve that. Undo only your own changes, with the file tools.`);
  const usual = access.escalate ? TITLES[access.escalate] : 'run a command';
  const { title = usual, reason = access.reason } = decision.verdict === 'ask' ? decision.ask : {};
  return ask({ title, detail: access.command, reason: [warning, reason].filter(Boolean).join('\n') });
}
