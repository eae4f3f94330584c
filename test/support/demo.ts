// The demo that `npm start` plays. Its choices are scripted; the children, their tool calls and what they report are real.
import { call, startModel, think, type ModelOptions, type ModelRequest, type Reply, type Script } from './model';

export const DEMO_REQUEST =
  'Start three subagents in parallel: map the packages folder, summarise the README, list the docs about subagents. ' +
  'Wait for all three, then merge the results.';

interface Child {
  description: string;
  prompt: string;
  heading: string;
  /** The next tool call, or the findings, given the results so far. */
  next(results: string[]): Reply;
}

const pathsIn = (result = '') => [...new Set(result.match(/^[\w@.-]+([/\\][\w@.-]+)*\.\w+(?=:|$)/gm))];
const linesIn = (result = '') => result.split('\n').flatMap((line) => /^\s*\d+[\t|:→] ?(.*)/.exec(line)?.[1] ?? []);
const bullets = (items: string[]) => items.map((item) => `- ${item}`).join('\n');
const read = (file_path: string) => call('read', { file_path, limit: 80 });

const CHILDREN: Child[] = [
  {
    description: 'Map the packages folder',
    prompt: 'Map the packages/ folder, or src/ if there is none. Change nothing. Answer with one bullet for each folder in it.',
    heading: 'Layout',
    next([packages, sources]) {
      if (packages === undefined) return [think('A listing comes first.'), call('glob', { pattern: 'packages/*/*' })];
      const root = pathsIn(packages).length > 0 ? 'packages' : 'src';
      if (root === 'src' && sources === undefined) return ['There is no packages/ folder.', call('glob', { pattern: 'src/*/*' })];
      const folders = new Map<string, string[]>();
      for (const path of pathsIn(sources ?? packages).sort()) {
        const [, folder = '', file = ''] = path.split(/[/\\]/);
        folders.set(folder, [...(folders.get(folder) ?? []), file]);
      }
      const rows = [...folders].map(
        ([name, files]) => `\`${root}/${name}/\`: ${files.slice(0, 3).join(', ')}${files.length > 3 ? ', …' : ''}`,
      );
      return bullets(rows) || 'There is neither a packages/ nor a src/ folder.';
    },
  },
  {
    description: 'Summarise the README',
    prompt: 'Read README.md and package.json. Change nothing. Answer with what the project is and what its README covers.',
    heading: 'README',
    next([readme, manifest]) {
      if (readme === undefined) return [think('The README first, then the manifest.'), read('README.md')];
      if (manifest === undefined) return read('package.json');
      const lines = linesIn(readme);
      const opening = lines
        .join('\n')
        .split(/\n{2,}/)
        .find((paragraph) => /^\w/.test(paragraph));
      const sections = lines.flatMap((line) => /^## (.+)/.exec(line)?.[1] ?? []);
      const version = /"version": "(.+?)"/.exec(manifest)?.[1];
      const facts = [
        opening?.replaceAll('\n', ' '),
        version && `This is version ${version}.`,
        sections[0] && `Sections: ${sections.join(', ')}.`,
      ];
      return facts.filter(Boolean).join(' ') || 'There is no README to summarise.';
    },
  },
  {
    description: 'List the docs about subagents',
    prompt:
      'Find the Markdown pages under docs/ that discuss subagents. Change nothing. Answer with the path and title of up to four.',
    heading: 'Docs about subagents',
    next([matches, ...pages]) {
      if (matches === undefined)
        return [think('A search will find them.'), call('grep', { pattern: '[Ss]ubagent', path: 'docs', include: '*.md' })];
      const paths = pathsIn(matches).slice(0, 4);
      if (pages.length < paths.length) return read(paths[pages.length]!);
      const titles = pages.map((page) => linesIn(page).find((line) => line.startsWith('# ')) ?? '# untitled');
      return (
        bullets(paths.map((path, index) => `\`${path}\`: ${titles[index]!.slice(2)}`)) ||
        'No page under docs/ mentions subagents.'
      );
    },
  },
];

const EXPLANATION =
  `This is a scripted demo, not a real model, and it knows one request:\n\n> ${DEMO_REQUEST}\n\n` +
  'For a real model, start again with `DEEPSEEK_API_KEY` set, or with `npm start -- --no-demo`.';

/** Which of the demo's children sent this request, if any. */
export const demoChild = ({ messages }: ModelRequest) =>
  CHILDREN.find(({ prompt }) => messages.some(({ role, text }) => role === 'user' && text.includes(prompt)));

export function demoScript(): Script {
  const reports = new Map<Child, string>();

  function lead({ news, messages }: ModelRequest): Reply {
    const isRequest = (text: string) => /three subagents/i.test(text);
    if (isRequest(news)) {
      const briefs = CHILDREN.map(({ description, prompt }) => call('subagent', { description, prompt }));
      return [think('The three parts are independent, so each gets its own subagent.'), ...briefs];
    }
    if (![...reports.values()].some((report) => news.includes(report))) {
      return news.includes('started subagent') ? 'I have started all three, and will merge their results.' : EXPLANATION;
    }
    const heard = messages.slice(messages.findLastIndex(({ role, text }) => role === 'user' && isRequest(text)));
    const sections = CHILDREN.map((child) => {
      const report = reports.get(child);
      return `**${child.heading}**\n\n${report && heard.some(({ text }) => text.includes(report)) ? report : '_No result from this subagent._'}`;
    });
    return ['Here are the merged results.', ...sections].join('\n\n');
  }

  return (request) => {
    if (request.tools.length === 0) return 'Survey of the repository';
    const child = demoChild(request);
    if (!child) return lead(request);
    const reply = child.next(request.allResults);
    if (typeof reply === 'string') reports.set(child, reply);
    return reply;
  };
}

/** Slow enough to watch. The chat knows this model id, and labels it as a demo. */
export const DEMO_OPTIONS: ModelOptions = {
  models: ['scripted-demo'],
  pace: { firstTokenMs: 900, charsPerSecond: 160, chunkChars: 8 },
};

export const startDemo = () => startModel(demoScript(), DEMO_OPTIONS);
