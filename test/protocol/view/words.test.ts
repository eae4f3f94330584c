import * as l10n from '@vscode/l10n';
import { expect, test } from 'vitest';
import { agentName, visible, wish } from '../../../src/protocol/view/words';

test("a child's label can neither pass for the lead nor turn the request's words around", () => {
  expect(agentName(l10n, 'lead', 'anything')).toBe('Lead');
  expect(agentName(l10n, 'a1', 'Fix tests')).toBe('Fix tests');
  expect(agentName(l10n, 'a1', 'LEAD')).toBe('LEAD (a1)');
  expect(agentName(l10n, 'a1', 'Le\u200bad')).toBe('Le\u200bad (a1)');
  expect(agentName(l10n, 'a1', 'Fix\u202e')).toBe('Fix');
});

test("an approval's title is translated around the name in it, whose hidden characters are spelled out", () => {
  const marked = { t: (text: string, ...values: string[]) => `«${l10n.t(text, ...values)}»` };
  expect(wish(marked, 'use a tool')).toBe('«use a tool»');
  expect(wish(marked, 'start the MCP server "my\u202e db"')).toBe('«start the MCP server "my\\u{202e} db"»');
  expect(wish(marked, 'juggle')).toBe('juggle');
});

test('blank lines cannot push part of a command out of sight', () => {
  expect(visible(`echo safe${' \n'.repeat(61)}echo hidden\n\n\nend`)).toBe('echo safe \n↵ × 60\necho hidden\n\n\nend');
});
