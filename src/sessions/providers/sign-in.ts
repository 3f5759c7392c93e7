// Stands in for an agent while its terminal runs the command that signs an account in.
import type { Provider } from './provider.ts';

/** All the state that there is. */
export const SIGNING_IN = 'signing-in';

export const signingIn = ({ kind, findProgram, launch }: Provider): Provider => ({
  kind,
  findProgram,
  launch,
  observe: (state) => ({ state }),
  stance: () => ({
    activity: 'idle',
    listening: false,
    dialog: { kind: 'auth', text: '', hint: 'Sign in as the screen says. The session then closes by itself.' },
  }),
  readComposer: () => 'hidden',
  encode: () => '',
});
