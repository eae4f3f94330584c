// From profiles and variables to endpoints, and from an endpoint to its key.
import type { Host } from '../../core/host';
import { type Server, SERVER_NAMES, type ServerName, SERVERS, STOCK } from '../../protocol/model-servers';
import { baseUrlProblem, type Profile } from '../../protocol/model-settings';

/** One model on one server, with the table's defaults filled in. */
export interface Endpoint extends Server {
  name: string;
  model: string;
  baseUrl: string;
  /** What keys, limiters and reasoning belong to. */
  server: string;
  maxOutput?: number;
  /** SHOAL_API_KEY is meant for its server. */
  takesDefaultKey?: boolean;
}

export interface Key {
  value: string;
  /** Absent for a saved key. */
  variable?: string;
}

/** People paste the whole address from a `curl` example. */
function cleanUrl(baseUrl: string): string {
  const { origin, pathname, search } = new URL(baseUrl);
  return origin + pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, '') + search;
}

/** The path counts, since one gateway can front several vendors. */
export function serverOf(baseUrl: string): string {
  return cleanUrl(baseUrl).replace(/(\/v1)?(\?.*)?$/, '');
}

export function secretName(server: string): string {
  return `model-key:${server}`;
}

function presetAt(baseUrl: string): ServerName | undefined {
  const hostOf = (url = ''): string => url && new URL(url).host.replace('127.0.0.1', 'localhost');
  // Anything may listen on ports 8000 and 8080.
  return SERVER_NAMES.find((name) => hostOf(SERVERS[name].baseUrl) === hostOf(baseUrl) && !/:80[08]0$/.test(hostOf(baseUrl)));
}

export function resolveEndpoint(name: string, { preset, baseUrl: given, ...profile }: Profile): Endpoint {
  const baseUrl = cleanUrl(given ?? SERVERS[preset ?? STOCK.preset].baseUrl ?? '');
  const byId = SERVER_NAMES.find((each) => SERVERS[each].modelIds?.test(profile.model));
  const { keyPage, keyVariable, discount, label, prices, ...dialect } = SERVERS[preset ?? presetAt(baseUrl) ?? byId ?? 'generic'];
  const server = serverOf(baseUrl);
  const atHome = dialect.baseUrl !== undefined && serverOf(dialect.baseUrl) === server;
  return {
    ...dialect,
    ...dialect.models?.find(([ids]) => ids.test(profile.model))?.[1],
    // Gemini lists its models as `models/<id>`.
    ...(atHome && prices && { price: prices[profile.model.replace(/^models\//, '')] }),
    ...(atHome ? { label, keyPage, keyVariable } : { label: new URL(baseUrl).host }),
    ...(atHome && !profile.price && { discount }),
    ...Object.fromEntries(Object.entries(profile).filter(([, value]) => value !== undefined)),
    name,
    model: profile.model,
    baseUrl,
    server,
  };
}

function variable(env: Host['env'], name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

/** The model that the variables name. Throws rather than guess, since SHOAL_API_KEY goes to its server. */
function fromVariables(env: Host['env'], named: Endpoint[]): Endpoint | undefined {
  const baseUrl = variable(env, 'SHOAL_BASE_URL');
  const given = variable(env, 'SHOAL_MODEL');
  if (!baseUrl && !given) return undefined;
  const problem = baseUrl && baseUrlProblem(baseUrl);
  if (problem) throw new Error(`SHOAL_BASE_URL is not usable. ${problem}.`);
  const model = given ?? STOCK.models[0];
  // A profile for the same model on the same server says more about it than the variables can.
  const profile = named.find(({ name, server }) => name === model && (!baseUrl || server === serverOf(baseUrl)));
  if (!profile && !baseUrl && !SERVERS[STOCK.preset].modelIds?.test(model))
    throw new Error(`SHOAL_MODEL is "${model}", which names no profile. Set SHOAL_BASE_URL to its server.`);
  return profile ?? resolveEndpoint(model, { baseUrl, model });
}

/** The first is the default. */
export function listEndpoints(env: Host['env'], profiles: Record<string, Profile>): Endpoint[] {
  const named = Object.entries(profiles).map(([name, profile]) => resolveEndpoint(name, profile));
  const first = fromVariables(env, named);
  const stock = variable(env, 'SHOAL_BASE_URL') ? [] : STOCK.models.map((model) => resolveEndpoint(model, { model }));
  const all = [...(first ? [first] : []), ...named, ...stock];
  return all
    .filter((endpoint, position) => all.findIndex(({ name }) => name === endpoint.name) === position)
    .map((endpoint) => ({ ...endpoint, takesDefaultKey: endpoint.server === (first ?? stock[0])?.server }));
}

/** A saved key wins over a variable, so that a wrong variable can be put right without a restart. */
export async function findKey(host: Host, { server, keyVariable, takesDefaultKey }: Endpoint): Promise<Key | undefined> {
  const saved = (await host.secret(secretName(server)))?.trim();
  if (saved) return { value: saved };
  for (const name of [takesDefaultKey && 'SHOAL_API_KEY', keyVariable]) {
    const value = name && variable(host.env, name);
    if (name && value) return { value, variable: name };
  }
  return undefined;
}

/** Anything else cannot travel in a header. */
export function isWellFormedKey(key: string): boolean {
  return /^[\x20-\x7e]+$/.test(key);
}
