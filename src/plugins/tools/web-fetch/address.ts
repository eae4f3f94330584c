import { clip } from '../../../protocol/text';

export function webAddress(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new Error(`"${clip(text, 200)}" is not a web address. Give one that starts with https:// or http://.`);
  }
  // They would also make one host look like another to the user who approves it.
  if (url.username || url.password) throw new Error('A web address cannot hold a user name or a password.');
  return url;
}
