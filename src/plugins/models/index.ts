import type { Plugin, PluginContext } from '../../core/plugin';
import type { AgentContext } from '../../core/tool';
import { listEndpoints } from '../../system/models/endpoint';
import { EndpointModel } from '../../system/models/endpoint-model';

/** Only the lead is told, and only when there is a choice. A child that names a wrong model gets the list in the error. */
async function choices(ctx: PluginContext, { agent }: AgentContext): Promise<string | undefined> {
  const all = ctx.models.list();
  if (agent.parent || all.length < 2 || ctx.settings.maxDepth === 0) return undefined;
  const names = await Promise.all(all.map(async (model) => (((await model.ready?.()) ?? true) ? [model.name] : [])));
  return names.flat().length > 1 ? `Values for "model": ${names.flat().join(', ')}` : undefined;
}

/** The models that profiles and the SHOAL_* variables name, over Chat Completions or Responses. */
export const models: Plugin = (ctx) => {
  let described: string | undefined;
  let registered: { model: EndpointModel; undo: () => void }[] = [];
  const update = (): void => {
    // Any change may be a new key.
    for (const { model } of registered) model.forgetKey();
    const profiles = JSON.stringify(ctx.settings.models);
    if (profiles === described) return;
    described = profiles;
    const stale = registered;
    registered = listEndpoints(ctx.host.env, ctx.settings.models).map((endpoint, position) => {
      const model = new EndpointModel(endpoint, ctx.host, position === 0);
      return { model, undo: ctx.models.register(model) };
    });
    for (const { undo } of stale) undo();
  };
  update();
  ctx.onChange(update);
  ctx.context.register({
    name: 'models',
    async sections(agent, paths) {
      const text = paths.length === 0 && (await choices(ctx, agent));
      return text ? [{ name: 'models', text }] : [];
    },
  });
};
