import { grok } from '../../fixtures/kinds/grok.ts';
import { contract } from './contract/index.ts';

contract(grok);
