import { version } from '../../../../package.json';

/** How Shoal introduces itself to another program. */
export const CLIENT = { name: 'shoal', title: 'Shoal', version };
