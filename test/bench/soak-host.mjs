// The process that the soak kills. It drives the built SDK through rounds of one conversation.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { writeHeapSnapshot } from 'node:v8';

// With `snapshots`, a folder, it takes heap snapshots around the rounds after `warmRound`.
const [sdk, lastRound, warmRound, snapshots] = process.argv.slice(2);
const { createHarness } = await import(pathToFileURL(sdk).href);
const settings = { 'limits.agents': 1e6, 'limits.tokens': 1e12, 'limits.cost': 1e6 };
const pick = (below) => Math.floor(Math.random() * below);

/** Long enough for idle connections to close. */
const LINGER_MS = 35_000;

let harness;
let conversation;
/** A reload would free what a conversation leaks, so there is none between the snapshots. */
let measuring = false;

async function unload() {
  await harness?.dispose();
  harness = conversation = undefined;
}

async function snapshot(name) {
  await sleep(300);
  writeHeapSnapshot(join(snapshots, name));
}

async function load() {
  await unload();
  harness = createHarness({ settings });
  const [latest] = await harness.list();
  conversation = latest ? await harness.open(latest.id) : harness.create();
  await conversation.resume();
}

async function disturb() {
  while (conversation.state.open > 0) {
    await sleep(pick(200));
    if (conversation.log.suspended) throw conversation.log.suspended;
    const working = [...conversation.state.agents.values()].filter(({ parent, turn, isolation }) => parent && turn && !isolation);
    if (!measuring && pick(25) === 0) {
      console.log(JSON.stringify({ reload: true }));
      await load();
    } else if (working.length > 0) conversation.interrupt(working[pick(working.length)].id);
  }
}

await load();
await disturb();
for (;;) {
  const { userTurn } = conversation.state;
  const round = userTurn ? Number(/\d+/.exec(conversation.log.read(userTurn).text)) + 1 : 1;
  if (round > Number(lastRound)) break;
  await conversation.send(`[[round:${round}]] Go.`);
  await disturb();
  // The lead's context is bounded by its window. Left to grow towards that, it would pass for a leak.
  await conversation.compact();
  if (round !== Number(warmRound)) continue;
  measuring = true;
  await unload();
  await sleep(LINGER_MS);
  await snapshot('closed-before');
  await load();
  await snapshot('open-before');
}
if (measuring) {
  await sleep(LINGER_MS);
  await snapshot('open-after');
}
await unload();
if (measuring) await snapshot('closed-after');
console.log(JSON.stringify({ files: readdirSync('/dev/fd').length }));
