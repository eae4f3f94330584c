// A language model as another extension offers it. Its lead starts two children, which each read a file and wait for the other.
const { existsSync } = require('node:fs');
const vscode = require('vscode');

const { LanguageModelTextPart: Text, LanguageModelToolCallPart: Call, LanguageModelToolResultPart: Result } = vscode;
const FILES = ['a.txt', 'b.txt'];

const textOf = (parts) => parts.map((part) => (part instanceof Result ? textOf(part.content) : (part.value ?? ''))).join('\n');

const named = (name, message) => Object.assign(new Error(message), { name });
/** What "Fail: <key>" throws the first time, worded as Copilot does. */
const FAILURES = {
  rate: () => named('ChatRateLimited', 'Rate limit exceeded'),
  long: () => new Error('Request Failed: 400 {"error":{"message":"prompt token count of 82016 exceeds the limit of 64000"}}'),
  quota: () => named('ChatQuotaExceeded', 'You have reached your monthly allowance.'),
  bad: () => new Error('Request Failed: 400 {"error":{"message":"The requested model is not supported."}}'),
  consent: () => vscode.LanguageModelError.NoPermissions('Not allowed.'),
};

exports.activate = (context) => {
  // With this file, it offers its model only on command, as one does that has to sign in.
  const late = existsSync(`${vscode.workspace.workspaceFolders[0].uri.fsPath}/late`);
  const changed = new vscode.EventEmitter();
  let offered = !late;
  const offer = () => {
    offered = true;
    changed.fire();
  };
  context.subscriptions.push(vscode.commands.registerCommand('scripted.offer', offer));
  const failed = new Set();
  let arrived = 0;
  let release;
  const together = new Promise((resolve) => (release = resolve));

  async function reply(messages, tools) {
    const text = textOf(messages.flatMap(({ content }) => content));
    const first = !messages.some(({ role }) => role === vscode.LanguageModelChatMessageRole.Assistant);
    const file = /Report on (\S+)/.exec(text)?.[1];
    if (text.includes('<transcript>')) return [new Text('Notes.')];
    if (text.includes('Hang')) return late ? [new Text('Back again.')] : new Promise(() => undefined);
    const failure = [...text.matchAll(/Fail: (\w+)/g)].at(-1)?.[1];
    if (failure && failed.has(failure)) return [new Text(`Past ${failure}${text.includes('Notes.') ? ', summarised' : ''}.`)];
    if (failure) {
      failed.add(failure);
      throw FAILURES[failure]();
    }
    if (!tools.some(({ name }) => name === 'subagent')) throw new Error('invalid_request: no tools');
    if (file && first) {
      if (++arrived === FILES.length) release();
      await together;
      return [new Call('read', 'read', { file_path: file })];
    }
    if (file) return [new Text(`Found ${/fish-\w+/.exec(text)}`)];
    if (first) return FILES.map((name) => new Call(name, 'subagent', { description: name, prompt: `Report on ${name}` }));
    const found = text.match(/fish-\w+/g);
    return [new Text(found ? `Merged ${found.sort().join(' and ')}` : 'Waiting.')];
  }

  context.subscriptions.push(
    vscode.lm.registerLanguageModelChatProvider('scripted', {
      onDidChangeLanguageModelChatInformation: changed.event,
      provideLanguageModelChatInformation: () =>
        !offered
          ? []
          : [
              {
                id: 'perch',
                name: 'Perch',
                family: 'perch',
                version: '1',
                maxInputTokens: 64_000,
                maxOutputTokens: 4000,
                capabilities: { toolCalling: true },
              },
            ],
      async provideLanguageModelChatResponse(_model, messages, { tools }, progress) {
        for (const part of await reply(messages, tools)) progress.report(part);
      },
      provideTokenCount: async () => 1,
    }),
  );
};
