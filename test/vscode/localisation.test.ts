import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

const read = (path: string) => readFileSync(path, 'utf8');
const json = (path: string): Record<string, string> => JSON.parse(read(path));
const placeholders = (text: string) => (text.match(/\{\d+\}|\(command:[^)]+\)/g) ?? []).sort();

/** The first argument of every `l10n.t` call. */
function sourceTexts() {
  const texts = new Set<string>();
  const files = ['src', 'webview'].flatMap((root) =>
    readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => join(root, name)),
  );
  for (const file of files.filter((name) => /\.tsx?$/.test(name))) {
    const visit = (node: ts.Node) => {
      if (ts.isCallExpression(node) && /\bl10n\.t$/.test(node.expression.getText())) {
        const text = node.arguments[0]!;
        if (!ts.isStringLiteralLike(text)) throw new Error(`${file}: ${node.getText()} needs a literal text.`);
        texts.add(text.text);
      }
      ts.forEachChild(node, visit);
    };
    if (read(file).includes('l10n.t')) visit(ts.createSourceFile(file, read(file), ts.ScriptTarget.Latest, true));
  }
  return [...texts];
}

function expectTranslated(english: Record<string, string>, chinese: Record<string, string>) {
  const only = (these: object, those: object) => Object.keys(these).filter((key) => !Object.hasOwn(those, key));
  expect({ missing: only(english, chinese), unused: only(chinese, english) }).toEqual({ missing: [], unused: [] });
  for (const [key, text] of Object.entries(english)) expect(placeholders(chinese[key]!), key).toEqual(placeholders(text));
}

test('every text in the code has a Chinese one', () => {
  expectTranslated(Object.fromEntries(sourceTexts().map((text) => [text, text])), json('l10n/bundle.l10n.zh-cn.json'));
});

test('every text in the manifest has an English and a Chinese one', () => {
  const keys = new Set([...read('package.json').matchAll(/"%([^"%]+)%"/g)].map(([, key]) => key));
  expect(Object.keys(json('package.nls.json')).sort()).toEqual([...keys].sort());
  expectTranslated(json('package.nls.json'), json('package.nls.zh-cn.json'));
});
