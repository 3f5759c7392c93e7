// For agents whose hooks can only run a command.
import { packagePath } from '../../base/install.ts';
import { shellQuote } from '../../base/programs.ts';

/** A shell command that posts its stdin as a `hook` signal. It starts Node, which costs some 30 ms. */
export function hookCommand(name?: string): string {
  const words = [process.execPath, packagePath('dist/hook.cjs'), ...(name ? [name] : [])];
  // Node would spend longer on loading extra certificates than on the post.
  return `NODE_EXTRA_CA_CERTS= NODE_OPTIONS= ${words.map(shellQuote).join(' ')}`;
}
