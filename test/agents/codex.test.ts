import { codex } from '../../fixtures/kinds/codex.ts';
import { contract } from './contract/index.ts';

contract(codex);
