/**
 * The scripted model: a loopback HTTP server that is as strict as DeepSeek and says what a script tells it to.
 *
 *     const model = await startModel((request) => {
 *       if (request.tag === 'child') return request.step === 0 ? call('read', { file_path: 'a.txt' }) : 'It says hello.';
 *       if (request.step === 0) return [think('Split it.'), call('subagent', { description: 'Read', prompt: '[[child]] Read a.txt' })];
 *       return request.text.includes('It says hello.') ? 'Merged.' : 'Waiting.';
 *     });
 *
 * One script serves Chat Completions, OpenAI Responses and Anthropic Messages; the URL's path picks the dialect.
 */
export * from './reply';
export * from './request';
export * from './server';
