// How a page's view is kept up to date: the host sends only what differs, and the page keeps the identity of all the rest.

export type Patch =
  | { set?: unknown }
  | { append: string }
  | { fields: Record<string, Patch> }
  /** Element `k` starts from the old element `k + shift`. */
  | { elements: Record<number, Patch>; shift: number; length: number };

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);
const keyOf = (value: unknown): unknown => (isFields(value) ? value.key : undefined);

/** Undefined when the two are equal as JSON. */
export function diff(before: unknown, after: unknown): Patch | undefined {
  if (before === after) return undefined;
  if (typeof before === 'string' && typeof after === 'string' && after.startsWith(before)) {
    return { append: after.slice(before.length) };
  }
  if (Array.isArray(before) && Array.isArray(after)) return diffLists(before, after);
  if (!isFields(before) || !isFields(after) || keyOf(before) !== keyOf(after)) return { set: after };
  const fields: Record<string, Patch> = {};
  for (const name of Object.keys({ ...before, ...after })) {
    const patch = diff(before[name], after[name]);
    if (patch) fields[name] = patch;
  }
  return Object.keys(fields).length > 0 ? { fields } : undefined;
}

/** A list whose elements have a `key` may slide either way without being sent again. */
function diffLists(before: unknown[], after: unknown[]): Patch | undefined {
  const dropped = before.findIndex((element) => keyOf(element) === keyOf(after[0]));
  const added = after.findIndex((element) => keyOf(element) === keyOf(before[0]));
  const shift = dropped >= 0 ? dropped : added > 0 ? -added : 0;
  const elements: Record<number, Patch> = {};
  for (const [k, element] of after.entries()) {
    const patch = diff(before[k + shift], element);
    if (patch) elements[k] = patch;
  }
  const same = shift === 0 && before.length === after.length && Object.keys(elements).length === 0;
  return same ? undefined : { elements, shift, length: after.length };
}

export function patched(before: unknown, patch: Patch | undefined): unknown {
  if (!patch) return before;
  if ('append' in patch) return (before as string) + patch.append;
  if ('elements' in patch) {
    return Array.from({ length: patch.length }, (_, k) => patched((before as unknown[])[k + patch.shift], patch.elements[k]));
  }
  if (!('fields' in patch)) return patch.set;
  const changed = Object.entries(patch.fields).map(([name, field]) => [name, patched((before as Fields)[name], field)]);
  return { ...(before as Fields), ...Object.fromEntries(changed) };
}
