// The process that the soak kills. It drives the built SDK through rounds of one conversation, and reports after each.
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const [sdk, lastRound, lingerMs] = process.argv.slice(2);
const { createHarness } = await import(pathToFileURL(sdk).href);
const settings = { 'limits.agents': 1e6, 'limits.tokens': 1e12, 'limits.cost': 1e6 };
const pick = (below) => Math.floor(Math.random() * below);

let harness;
let conversation;
async function load() {
  await harness?.dispose();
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
    if (pick(25) === 0) {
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
  await sleep(300);
  globalThis.gc();
  console.log(JSON.stringify({ round, heap: process.memoryUsage().heapUsed, files: readdirSync('/dev/fd').length }));
}
await harness.dispose();
// Long enough for idle connections to close.
await sleep(Number(lingerMs));
console.log(JSON.stringify({ files: readdirSync('/dev/fd').length, over: true }));
