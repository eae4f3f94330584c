// A language model as another extension offers it. Its lead starts two children, which each read a file and wait for the other.
const vscode = require('vscode');

const { LanguageModelTextPart: Text, LanguageModelToolCallPart: Call, LanguageModelToolResultPart: Result } = vscode;
const FILES = ['a.txt', 'b.txt'];

const textOf = (parts) => parts.map((part) => (part instanceof Result ? textOf(part.content) : (part.value ?? ''))).join('\n');

exports.activate = (context) => {
  let arrived = 0;
  let release;
  const together = new Promise((resolve) => (release = resolve));

  async function reply(messages, tools) {
    const text = textOf(messages.flatMap(({ content }) => content));
    const first = !messages.some(({ role }) => role === vscode.LanguageModelChatMessageRole.Assistant);
    const file = /Report on (\S+)/.exec(text)?.[1];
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
      provideLanguageModelChatInformation: () => [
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
