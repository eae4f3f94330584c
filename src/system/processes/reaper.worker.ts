// Runs as a process of its own: see reaper.ts.
import { createInterface } from 'node:readline';
import { endFamily, type Family } from './family';

let last = '[]';
createInterface({ input: process.stdin })
  .on('line', (line) => (last = line))
  .on('close', () => (JSON.parse(last) as Family[]).forEach((family) => void endFamily(family)));
