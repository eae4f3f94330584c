// What the model is told when a path is not what its call needs.
import type { Stats } from 'node:fs';

export const missing = (shown: string): Error =>
  new Error(`${shown} does not exist. Check the path, or find the file with glob.`);

export const binary = (shown: string): Error =>
  new Error(`${shown} is a binary file, and this tool takes only text. Use bash with a program that knows its format.`);

export function requireFile(stats: Stats, shown: string): void {
  if (stats.isDirectory()) throw new Error(`${shown} is a folder. Name a file; glob lists those in it.`);
  if (!stats.isFile()) throw new Error(`${shown} is a device, socket or pipe. Name a regular file.`);
}
