/** Far above real data, and far below where a recursive reader such as `JSON.stringify` overflows the stack. */
export const MOST_LEVELS = 64;
export const TOO_DEEP = `is nested over ${MOST_LEVELS} levels deep`;
const MOST_SCHEMA_CHARS = 200_000;

export function isTooDeep(value: unknown, levelsLeft = MOST_LEVELS): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1));
}

/** Completes "The schema …", for one that is too much to send with every request. */
export function schemaExcess(schema: unknown): string | undefined {
  if (isTooDeep(schema)) return TOO_DEEP;
  return JSON.stringify(schema).length > MOST_SCHEMA_CHARS ? `is over ${MOST_SCHEMA_CHARS} characters` : undefined;
}
