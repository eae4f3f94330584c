// Add Model: server, key, model, test. Nothing is saved until the end, so Escape leaves no trace.
import * as vscode from 'vscode';
import { ModelError } from '../../core/model';
import { SERVER_NAMES, SERVERS } from '../../protocol/model-servers';
import { baseUrlProblem, type Profile } from '../../protocol/model-settings';
import { messageOf } from '../../protocol/text';
import { type Listed, readCatalogue } from '../../system/models/catalogue';
import { Client } from '../../system/models/client';
import { type Endpoint, findKey, type Key, resolveEndpoint, secretName } from '../../system/models/endpoint';
import { checkToolCalls } from '../../system/models/probe';
import { inform, withoutIcons } from '../messages';
import { withCancel } from '../prompts';
import type { Session } from '../session';
import { readSettings, updateEntries } from '../settings/configuration';
import { choose, chooseModel, describeModel } from './choose';
import { EDITOR_SERVER, refreshEditorModels } from './editor-models';
import { askForKey } from './set-key';

type Place = Pick<Profile, 'preset' | 'baseUrl'>;

const LISTING_TIMEOUT_MS = 20_000;

class Cancelled extends Error {}

async function answered<T>(question: Thenable<T | undefined>): Promise<T> {
  const answer = await question;
  if (answer === undefined) throw new Cancelled();
  return answer;
}

function pick<T extends vscode.QuickPickItem>(items: T[], placeHolder: string): Promise<T> {
  return answered(vscode.window.showQuickPick(items, { title: vscode.l10n.t('Add Model'), placeHolder, ignoreFocusOut: true }));
}

async function input(options: vscode.InputBoxOptions): Promise<string> {
  return (
    await answered(vscode.window.showInputBox({ title: vscode.l10n.t('Add Model'), ignoreFocusOut: true, ...options }))
  ).trim();
}

/** Resolves with the error, if the work fails. */
async function withProgress<T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<T | Error> {
  const cancel = new AbortController();
  const result = await withCancel(title, cancel, () =>
    work(cancel.signal).catch((error: unknown) => (error instanceof Error ? error : new Error(messageOf(error)))),
  );
  if (cancel.signal.aborted) throw new Cancelled();
  return result;
}

/** Resolves with true for the first way out, and false for the second. */
async function offer(problem: string, { message }: Error, first: string, second: string): Promise<boolean> {
  return (await answered(vscode.window.showErrorMessage(problem, { modal: true, detail: message }, first, second))) === first;
}

/** Undefined stands for VS Code's own models. */
async function askPlace(hasEditorModels: boolean): Promise<Place | undefined> {
  const editor = {
    label: vscode.l10n.t("VS Code's language models"),
    description: vscode.l10n.t('Copilot and others, with no key'),
  };
  const servers = SERVER_NAMES.map((preset) => ({
    preset,
    label: preset === 'generic' ? vscode.l10n.t('Another server') : SERVERS[preset].label,
    description: SERVERS[preset].baseUrl ?? vscode.l10n.t('any OpenAI-compatible URL'),
  }));
  const picked = await pick([...(hasEditorModels ? [editor] : []), ...servers], vscode.l10n.t('Where does the model run?'));
  const preset = servers.find((server) => server === picked)?.preset;
  if (!preset) return undefined;
  if (SERVERS[preset].keyPage) return { preset };
  const baseUrl = await input({
    prompt: vscode.l10n.t("The server's base URL, which usually ends in /v1."),
    value: SERVERS[preset].baseUrl,
    placeHolder: 'https://…/v1',
    validateInput: (text) => baseUrlProblem(text.trim()),
  });
  // Without a preset, the dialect follows the URL or the model's id.
  return { preset: preset === 'generic' ? undefined : preset, baseUrl };
}

/** Asks for the key again for as long as the server refuses it. */
async function connect({ host }: Session, server: Endpoint): Promise<{ key?: Key; typed: string; listed: Listed[] }> {
  const known = await findKey(host, server);
  const keyless = server.keyPage ? undefined : vscode.l10n.t('Leave it empty if the server needs none.');
  for (;;) {
    const typed = await answered(askForKey(server, known ? vscode.l10n.t('Leave it empty to keep the current key.') : keyless));
    const key = typed ? { value: typed } : known;
    const listed = await withProgress(vscode.l10n.t('Listing the models of {0}', server.label), async (cancel) => {
      const client = await Client.create(server, key, true);
      // Not `AbortSignal.timeout`: Node may collect one that only `any` refers to.
      const timeout = new AbortController();
      const timer = setTimeout(() => timeout.abort(), LISTING_TIMEOUT_MS);
      return readCatalogue(await client.listModels(AbortSignal.any([cancel, timeout.signal])).finally(() => clearTimeout(timer)));
    });
    if (!(listed instanceof Error)) return { key, typed, listed };
    const refused = listed instanceof ModelError && listed.kind === 'key';
    const again = refused ? vscode.l10n.t('Enter Another Key') : vscode.l10n.t('Try Again');
    if (!(await offer(vscode.l10n.t('Shoal could not list the models.'), listed, again, vscode.l10n.t('Type a Model ID'))))
      return { key, typed, listed: [] };
  }
}

async function askModel(place: Place, listed: Listed[]): Promise<Profile> {
  const items = listed.map((entry) => ({ label: withoutIcons(entry.model), description: describeModel(entry), entry }));
  const other = { label: vscode.l10n.t('Type a model ID…'), alwaysShow: true, entry: undefined };
  const entry = (listed.length > 0 ? (await pick([...items, other], vscode.l10n.t('Which model?'))).entry : undefined) ?? {
    model: await input({
      prompt: vscode.l10n.t("The model's ID on its server."),
      validateInput: (text) => (text.trim() ? undefined : vscode.l10n.t("The model's ID on its server.")),
    }),
  };
  const profile: Profile = { ...place, ...entry };
  // A hosted server names its window when it overflows. Any other has the one that it was started with.
  if (profile.contextWindow ?? !place.baseUrl) return profile;
  const { contextWindow, windowHint } = resolveEndpoint('', profile);
  const tokens = await input({
    prompt: windowHint
      ? vscode.l10n.t('Its context window in tokens, as set on the server with {0}. Agents need 16000 or more.', windowHint)
      : vscode.l10n.t('Its context window in tokens. Agents need 16000 or more.'),
    value: String(contextWindow),
    validateInput: (text) =>
      /^\s*\d{4,9}\s*$/.test(text) && Number(text) >= 1024 ? undefined : vscode.l10n.t('Give a whole number from 1024 up.'),
  });
  return { ...profile, contextWindow: Number(tokens) };
}

async function test(endpoint: Endpoint, key: Key | undefined): Promise<void> {
  for (;;) {
    const outcome = await withProgress(vscode.l10n.t('Testing {0}', endpoint.label), async (cancel) => {
      const client = await Client.create(endpoint, key, true);
      return checkToolCalls({ ...endpoint, stream: (request, sink) => client.stream(request, sink) }, cancel);
    });
    if (!(outcome instanceof Error)) return;
    if (!(await offer(vscode.l10n.t('The test failed.'), outcome, vscode.l10n.t('Try Again'), vscode.l10n.t('Add Anyway'))))
      return;
  }
}

async function walk(session: Session): Promise<void> {
  const { harness, context } = session;
  await refreshEditorModels();
  const editorModels = harness.models.list().filter(({ server }) => server.startsWith(EDITOR_SERVER));
  const place = await askPlace(editorModels.length > 0);
  if (!place) return chooseModel(session, undefined, editorModels);
  const { key, typed, listed } = await connect(session, resolveEndpoint('', { ...place, model: '' }));
  const profile = await askModel(place, listed);
  const endpoint = resolveEndpoint('', profile);
  await test(endpoint, key);

  const taken = (harness.models.get(profile.model)?.server ?? endpoint.server) !== endpoint.server;
  const name = taken ? `${profile.model}@${new URL(endpoint.baseUrl).host}` : profile.model;
  if (typed) await context.secrets.store(secretName(endpoint.server), typed);
  const given = Object.entries(profile).filter(([, value]) => value !== undefined);
  await updateEntries('models', { [name]: { ...harness.settings.models[name], ...Object.fromEntries(given) } });
  // The event for the change may not have arrived yet.
  harness.refresh(readSettings());
  await choose(session, { model: name });
  void inform(
    endpoint.price
      ? vscode.l10n.t('{0} is added and chosen.', name)
      : vscode.l10n.t('{0} is added and chosen. Give it a price in shoal.models for limits.cost to count it.', name),
  );
}

export async function addModel(session: Session): Promise<void> {
  await walk(session).catch((error: unknown) => {
    if (!(error instanceof Cancelled)) throw error;
  });
}
