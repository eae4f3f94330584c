import * as vscode from 'vscode';
import { abortable, onAbort } from '../../core/abort';
import { ModelError, type ModelReply, type ModelRequest, type ModelSink } from '../../core/model';
import { messageOf, oneLine } from '../../protocol/text';
import { CallAssembler } from '../../system/models/call-assembler';
import { kindOf } from '../../system/models/failure';
import { replayedArguments, userContent } from '../../system/models/wire';

const { LanguageModelChatMessage: Message, LanguageModelTextPart: Text } = vscode;

/** The API has no system role, and no stable way to pass reasoning or images. */
function editorMessages({ prompt, messages }: ModelRequest): vscode.LanguageModelChatMessage[] {
  const all = [Message.User(prompt.system)];
  let results: vscode.LanguageModelToolResultPart[] = [];
  for (const [position, message] of messages.entries()) {
    const text = (message.role === 'user' ? userContent(message, {}).text : message.text).toWellFormed();
    if (message.role === 'user') all.push(Message.User(text));
    else if (message.role === 'assistant') {
      const calls = message.calls.map(
        (call) => new vscode.LanguageModelToolCallPart(call.id, call.name, JSON.parse(replayedArguments(call)) as object),
      );
      all.push(Message.Assistant([...(text ? [new Text(text)] : []), ...calls]));
    } else {
      results.push(new vscode.LanguageModelToolResultPart(message.callId, [new Text(text)]));
      if (messages[position + 1]?.role === 'tool') continue;
      all.push(Message.User(results));
      results = [];
    }
  }
  return all;
}

function explain(error: unknown, chat: vscode.LanguageModelChat): ModelError {
  const { code, name } = error as Partial<vscode.LanguageModelError>;
  const said = `${chat.name}: ${oneLine(messageOf(error), 400)}`;
  if (code === 'NoPermissions')
    return new ModelError('fatal', `${said} Allow Shoal to use it under Accounts > Manage Language Model Access.`);
  if (code === 'NotFound') return new ModelError('fatal', `${said} Choose another model.`);
  // Copilot quotes the status of the request that it made.
  const kind = kindOf(`${name} ${said}`, Number(/Request Failed: (\d{3})/i.exec(said)?.[1] ?? 0));
  if (kind !== 'rate' && (code === 'Blocked' || /quota/i.test(`${name} ${said}`)))
    return new ModelError('balance', `${said} Go on later, or choose another model.`);
  // The key is another extension's, so Shoal has none to ask for.
  return new ModelError(kind === 'key' ? 'fatal' : kind, said);
}

export async function streamFromEditor(
  chat: vscode.LanguageModelChat,
  request: ModelRequest,
  sink: ModelSink,
): Promise<ModelReply> {
  const { signal, prompt } = request;
  const cancellation = new vscode.CancellationTokenSource();
  const undo = onAbort(signal, () => cancellation.cancel());
  const calls = new CallAssembler((call) => sink.call(call));
  const read = async (): Promise<void> => {
    const tools = prompt.tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters }));
    const justification = vscode.l10n.t('Shoal runs its agents on this model.');
    const { stream } = await chat.sendRequest(editorMessages(request), { tools, justification }, cancellation.token);
    let index = 0;
    for await (const part of stream) {
      if (signal.aborted) return;
      if (part instanceof Text) sink.text(part.value);
      else if (part instanceof vscode.LanguageModelToolCallPart)
        calls.add({ index: index++, id: part.callId, name: part.name, args: JSON.stringify(part.input) });
      else sink.progress();
    }
  };
  try {
    // A provider may ignore the cancellation.
    await abortable(read(), signal);
    calls.finish();
    return { finish: 'stop' };
  } catch (error) {
    throw explain(error, chat);
  } finally {
    undo();
    cancellation.dispose();
  }
}
