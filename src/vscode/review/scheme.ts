/** Of the read-only documents that show snapshots. */
export const SCHEME = 'shoal-snapshot';
