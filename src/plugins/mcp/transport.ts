import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';

export interface ServerTransport extends Transport {
  /** Why the server is gone, which says more than the SDK's "Connection closed". */
  ending?: string;
}

export const MOST_MESSAGE_BYTES = 10 * 2 ** 20;
export const TOO_LONG = 'It sent a message of over 10 MB.';
