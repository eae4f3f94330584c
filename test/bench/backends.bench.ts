import { expect, test } from 'vitest';
import { useBackends } from '../backends/providers';
import { median, report, time } from './report';

test.each(['shoal', 'codex', 'claude-code', 'dsh', 'opencode'])('the start of %s', async (name) => {
  const world = await useBackends(name, { child: ['Hello.'] });
  const [starts, followUps] = [[], []] as [number[], number[]];
  for (let run = 0; run < 5; run++) {
    let id = '';
    starts.push(
      await time(async () =>
        expect(await world.ended((id = await world.start('[[child]] Hi.')))).toMatchObject({ text: 'Hello.' }),
      ),
    );
    followUps.push(await time(() => world.conversation.send('Again.', id).then(() => world.ended(id))));
  }
  report(`${name}: from the start of a child to its answer`, median(starts), 'ms');
  report(`${name}: a follow-up`, median(followUps), 'ms');
});

test('finding the backends', async () => {
  const { harness } = await useBackends('shoal', {});
  const find = () => (harness.forgetBackends(), harness.backends());
  report('finding which backends can run', await time(find, 21), 'ms', { atMost: 2 });
});
