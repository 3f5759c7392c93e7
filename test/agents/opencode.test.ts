import { opencode } from '../../fixtures/kinds/opencode.ts';
import { contract } from './contract/index.ts';

contract(opencode);
