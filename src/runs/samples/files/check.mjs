// The sample's checks. Run some by name: node check.mjs add clamp
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

const CHECKS = {
  async add() {
    const { add } = await import('./add.mjs');
    assert.equal(add(2, 3), 5);
    assert.equal(add(-2, 2), 0);
  },
  async clamp() {
    const { clamp } = await import('./clamp.mjs');
    assert.equal(clamp(5, 0, 10), 5);
    assert.equal(clamp(-1, 0, 10), 0);
    assert.equal(clamp(11, 0, 10), 10, 'clamp(11, 0, 10) must be 10');
  },
  async score() {
    const { score } = await import('./score.mjs');
    assert.equal(score(40, 2), 42);
    assert.equal(score(90, 20), 100);
    assert.equal(score(5, -20), 0);
  },
  approval: () => assert.match(readFileSync(new URL('approval.txt', import.meta.url), 'utf8'), /continue/i),
  failure: () => assert.fail('This check fails on purpose.'),
};

for (const name of process.argv.slice(2)) {
  assert.ok(Object.hasOwn(CHECKS, name), `There is no check "${name}".`);
  await CHECKS[name]();
  console.log(`${name}: passed`);
}
