import type { ChatAction, Command, CommandTarget } from '../../src/protocol/view/messages';
import { failure, request } from '../common/host';

export const ask = <Value>(action: ChatAction): Promise<{ value: Value } | undefined> => request<Value>(action);

/** For what the user asks for, which makes the last failure old news. */
export function act(action: ChatAction): void {
  failure.value = undefined;
  void ask(action);
}

export const run = (command: Command, target?: CommandTarget): void => act({ type: 'command', command, target });

export const expand = (key: string, open: boolean): void => act({ type: 'expand', key, open });

export const show = (agent: string): void => act({ type: 'show', agent });
