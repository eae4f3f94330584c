// Runs inside the extension host, beside the packaged Shoal. test/e2e/host.test.ts starts it and scripts the model.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Api } from '../../../src/extension';

const extension = vscode.extensions.getExtension<Api>('shoal.shoal')!;
const root = vscode.workspace.workspaceFolders![0]!.uri;

async function until(condition: () => unknown) {
  while (!condition()) await sleep(50);
}

async function withSetting(key: string, value: unknown, check: () => unknown) {
  const configuration = vscode.workspace.getConfiguration('shoal');
  await configuration.update(key, value, true);
  try {
    await check();
  } finally {
    await configuration.update(key, undefined, true);
  }
}

export default {
  async 'stays inactive until it is needed'() {
    assert.equal(extension.isActive, false);
    await extension.activate();
  },

  async 'registers every command that it declares, and no other'() {
    const declared = extension.packageJSON.contributes.commands.map(({ command }: { command: string }) => command);
    const ofViews = /^shoal\.(chat|agents|plugins)\./;
    const registered = (await vscode.commands.getCommands()).filter((id) => id.startsWith('shoal.') && !ofViews.test(id));
    assert.deepEqual(registered.sort(), declared.sort());
  },

  async 'a workspace narrows settings, and cannot widen them or name a program or a URL'() {
    const { settings } = extension.exports.conversation.harness;
    assert.deepEqual([settings.permissions, settings.acpAgents, settings.models, settings.plugins], ['workspace', {}, {}, {}]);
    assert.deepEqual([settings.limits.cost, settings.maxDepth], [5, 1]);
  },

  async 'follows the settings as they change'() {
    const { harness } = extension.exports.conversation;
    await withSetting('limits.agents', 7, () => assert.equal(harness.settings.limits.agents, 7));
    await withSetting('plugins', { fork: false }, () => assert.equal(harness.subagents.get('fork'), undefined));
    assert.ok(harness.subagents.get('fork'));
  },

  async 'a wrong setting leaves agents read-only until it is fixed'() {
    const { conversation } = extension.exports;
    const preset = () => conversation.contextOf('lead').rights.preset;
    await withSetting('permissions', 'readonly', () => assert.equal(preset(), 'read-only'));
    assert.equal(preset(), 'workspace');
  },

  async 'runs a subagent on the real workspace'() {
    const { text } = await extension.exports.conversation.run('Have a subagent read the note');
    assert.match(text, /the tide is in/);
  },

  async 'shows a wrong agent file in the Problems panel, and clears it once it is gone'() {
    const file = vscode.Uri.joinPath(root, '.claude/agents/broken.md');
    const problems = () => vscode.languages.getDiagnostics(file).filter(({ source }) => source === 'Shoal');
    await until(() => problems().length > 0);
    await vscode.workspace.fs.delete(file);
    await until(() => problems().length === 0);
  },

  async 'commands with nothing to act on do no harm'() {
    await vscode.commands.executeCommand('shoal.newConversation');
    const { conversation } = extension.exports;
    const { seq } = conversation.state;
    const names = 'resume interrupt stopSubtree stopAll moveToBackground sendToParent killJob showJob compact export';
    for (const name of names.split(' ')) await vscode.commands.executeCommand(`shoal.${name}`);
    await vscode.commands.executeCommand('shoal.interrupt', { agent: 'nobody' });
    assert.equal(conversation.state.seq, seq);
  },
};
