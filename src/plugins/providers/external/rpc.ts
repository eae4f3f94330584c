import { JSONRPCClient, type JSONRPCRequest, type JSONRPCResponse, JSONRPCServer } from 'json-rpc-2.0';
import type { Wire } from './wire';

export interface Rpc {
  request<Result = unknown>(method: string, params: object): Promise<Result>;
  notify(method: string): void;
}

export interface Handlers {
  /** Run at once, so in the order of the wire. Those not listed are ignored. */
  notifications: Record<string, (params: never) => void>;
  /** Those not listed are answered with an error. */
  requests?: Record<string, (params: never, id: unknown) => Promise<unknown>>;
}

/** JSON-RPC over a wire. */
export function connectRpc(wire: Wire, { notifications, requests = {} }: Handlers): Rpc {
  const client = new JSONRPCClient((request: object) => wire.send(request));
  const server = new JSONRPCServer<unknown>({ errorListener: () => undefined });
  for (const [method, handler] of Object.entries(requests))
    server.addMethod(method, (params, id) => handler(params as never, id));
  wire.onMessage = (received) => {
    // Codex leaves out the version.
    const message = { ...received, jsonrpc: '2.0' } as JSONRPCRequest;
    if (message.method === undefined) client.receive(message as unknown as JSONRPCResponse);
    else if (message.id !== undefined) void server.receive(message, message.id).then((reply) => reply && wire.send(reply));
    else if (Object.hasOwn(notifications, message.method)) notifications[message.method]?.(message.params as never);
  };
  return {
    request: async (method, params) => client.request(method, params),
    notify: (method) => client.notify(method, undefined),
  };
}
