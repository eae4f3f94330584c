// Shell commands, by tree-sitter's bash grammar.
import { readFile } from 'node:fs/promises';
import { Language, type Node, Parser } from 'web-tree-sitter';
import { assetPath } from '../assets';

/** An unquoted word that bash passes on as it stands. A tilde expands only at its start, or after = or : . */
const PLAIN_WORD = /^(?!.*(^|[=:])~)[\p{L}\p{N}_@%+=:,./~^-]+$/u;
/** Line breaks, and what would make the command look other than it is. */
const UNSEEN = /[\p{C}\p{Zl}\p{Zp}]/u;
const MOST_LITERAL_CHARS = 2000;

let parser: Promise<Parser> | undefined;

async function loadParser(): Promise<Parser> {
  await Parser.init({ wasmBinary: await readFile(assetPath('web-tree-sitter.wasm')) });
  return new Parser().setLanguage(await Language.load(await readFile(assetPath('tree-sitter-bash.wasm'))));
}

async function withTree<T>(command: string, read: (root: Node) => T): Promise<T | undefined> {
  const tree = (await (parser ??= loadParser())).parse(command);
  try {
    return tree ? read(tree.rootNode) : undefined;
  } finally {
    tree?.delete();
  }
}

/** What the node stands for, if that is the same whatever the variables and files. */
function literalOf(node: Node): string | undefined {
  const { type, text } = node;
  if (type === 'word' || type === 'number') return PLAIN_WORD.test(text) ? text : undefined;
  if (type === 'raw_string') return text.slice(1, -1);
  if (type === 'string') return /^"[^"$`\\]*"$/.test(text) ? text.slice(1, -1) : undefined;
  if (type !== 'concatenation' && type !== 'command_name') return undefined;
  const parts = node.children.map(literalOf);
  return parts.includes(undefined) || node.children.map((part) => part.text).join('') !== text ? undefined : parts.join('');
}

/** The words of a command that is one program with fixed arguments, and nothing else. */
export async function literalWords(command: string): Promise<string[] | undefined> {
  if (command.length > MOST_LITERAL_CHARS) return undefined;
  const text = command.replace(/^[ \n]+|[ \n]+$/g, '');
  if (UNSEEN.test(text)) return undefined;
  return withTree(text, (root) => {
    const only = root.firstChild;
    if (root.hasError || only?.type !== 'command' || only.text !== text) return undefined;
    const nodes = only.children;
    // Where the grammar and bash disagree, it is about where a word ends, or about keywords and assignments.
    const spaced = nodes.every((node, k) => k === 0 || /^ +$/.test(text.slice(nodes[k - 1]?.endIndex, node.startIndex)));
    if (!spaced || !/^(?!(time|coproc)$)[\w./][\w./+-]*$/.test(nodes[0]?.text ?? '')) return undefined;
    const words = nodes.map(literalOf);
    return words.every((word) => word !== undefined) ? words : undefined;
  });
}

/** The words of every simple command anywhere in a script, with undefined for a word that is not fixed. */
export async function simpleCommands(script: string): Promise<(string | undefined)[][]> {
  const wordsOf = (command: Node): (string | undefined)[] =>
    [...command.childrenForFieldName('name'), ...command.childrenForFieldName('argument')].map(literalOf);
  return (await withTree(script, (root) => root.descendantsOfType('command').map(wordsOf))) ?? [];
}
