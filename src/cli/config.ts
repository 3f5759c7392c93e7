// The flags and verbs for settings that act on this side of the socket.
import type { Reply, ToolCard } from '../base/client/contract.ts';
import type { Home } from '../base/home.ts';

/** Acts on the flags that any verb may have, and gives the words that are left. */
export const takeConfigFlags = (argv: string[]): string[] => argv;

export const CONFIG_VERBS: ToolCard[] = [];

export const CONFIG_ACTIONS: Record<string, (home: Home, input: Reply) => Promise<Reply | undefined> | undefined> = {};
