// Entry of the terminal host's process.
import { runService } from '../../base/service-run.ts';
import { Host } from './host.ts';

void runService('host', (home) => new Host(home).serve());
