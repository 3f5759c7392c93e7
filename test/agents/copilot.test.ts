import { copilot } from '../../fixtures/kinds/copilot.ts';
import { contract } from './contract/index.ts';

contract(copilot);
