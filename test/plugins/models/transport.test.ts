import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { createTransport } from '../../../src/system/models/transport';

test('transports share their connections, and each sends its own key', async () => {
  let connections = 0;
  const server = createServer(({ headers }, response) => response.end(headers.authorization));
  await once(server.on('connection', () => connections++).listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  for (const key of ['a', 'b', 'c']) {
    const send = await createTransport(url, key, true);
    const response = await send(url, { method: 'GET', pieces: [], cancel: new AbortController().signal });
    expect(await response.text()).toBe(`Bearer ${key}`);
  }
  expect(connections).toBe(1);
});
