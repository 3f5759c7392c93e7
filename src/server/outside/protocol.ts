// The registry's `Protocol`, on the SDK's client. It is loaded when it is first needed.
export { handshake } from './handshake.ts';
export { authorize, refresh } from './oauth.ts';
