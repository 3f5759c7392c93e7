// What every agent must do under maestro. Each kind's own test file runs it against the real binary.
import type { TestAgent } from '../../../fixtures/kinds/agent.ts';
import { draftContract } from './drafts.ts';
import { lifeContract } from './life.ts';
import { questionContract } from './questions.ts';
import { turnContract } from './turns.ts';

export function contract(agent: TestAgent) {
  for (const part of [turnContract, questionContract, draftContract, lifeContract]) part(agent);
}
