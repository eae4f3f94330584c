import type { Host } from '../../core/host';
import type { Model } from '../../core/model';
import type { Plugin } from '../../core/plugin';
import type { Client } from '../../system/models/client';
import { type Endpoint, findKey, listEndpoints } from '../../system/models/endpoint';

function endpointModel(endpoint: Endpoint, isDefault: boolean, host: Host, generation: () => number): Model {
  const { name, server, contextWindow, images, efforts, patience } = endpoint;
  let current: { generation: number; client: Promise<Client> } | undefined;
  const connect = async (): Promise<Client> => {
    const [{ Client }, key] = await Promise.all([import('../../system/models/client'), findKey(host, endpoint)]);
    return Client.create(endpoint, key, host.editor !== undefined);
  };
  return {
    name,
    server,
    contextWindow,
    images,
    efforts,
    patience,
    isDefault,
    ready: async () => !endpoint.keyPage || (await findKey(host, endpoint)) !== undefined,
    async stream(request, sink) {
      if (current?.generation !== generation()) current = { generation: generation(), client: connect() };
      try {
        return await (await current.client).stream(request, sink);
      } catch (error) {
        // The key may be put right in a way that nothing announces.
        if ((error as { kind?: string }).kind === 'key') current = undefined;
        throw error;
      }
    },
  };
}

/** The models that profiles and the SHOAL_* variables name, over Chat Completions or Responses. */
export const models: Plugin = (ctx) => {
  let generation = 0;
  let described: string | undefined;
  let undos: (() => void)[] = [];
  const update = (): void => {
    // Any change may be a new key.
    generation++;
    const profiles = JSON.stringify(ctx.settings.models);
    if (profiles === described) return;
    described = profiles;
    const stale = undos;
    undos = listEndpoints(ctx.host.env, ctx.settings.models).map((endpoint, position) =>
      ctx.models.register(endpointModel(endpoint, position === 0, ctx.host, () => generation)),
    );
    for (const undo of stale) undo();
  };
  update();
  ctx.onChange(update);
};
