import { kimi } from '../../fixtures/kinds/kimi.ts';
import { contract } from './contract/index.ts';

contract(kimi);
