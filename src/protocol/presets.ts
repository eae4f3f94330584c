/** From the fewest rights to the most. */
export const PRESETS = ['read-only', 'workspace', 'full'] as const;
export type Preset = (typeof PRESETS)[number];

export function narrowest(a: Preset, b: Preset = 'full'): Preset {
  return PRESETS.indexOf(a) <= PRESETS.indexOf(b) ? a : b;
}
