// The plugin that maestro gives opencode's TUI. The server knows nothing of what is on the screen, nor of the TUI's own
// /commands. Unlike a server plugin, this kind does not make the start wait for npm.

/** A command by this name, followed by a turn's id and a /command's name, is the plugin's to run. */
export const PLUGIN_COMMAND = 'maestro.run';

export const PLUGIN_SOURCE = `import { createEffect, createMemo, createRoot } from 'solid-js';

export default {
  id: 'maestro',
  async tui(api) {
    const { MAESTRO_HOOK_URL, MAESTRO_TOKEN } = process.env;
    const rootOf = (id) => {
      const parent = api.state.session.get(id)?.parentID;
      return parent ? rootOf(parent) : id;
    };
    let last = Promise.resolve();
    const report = (fields) => {
      const request = { method: 'POST', headers: { authorization: 'Bearer ' + MAESTRO_TOKEN }, body: JSON.stringify(fields) };
      last = last.then(() => fetch(MAESTRO_HOOK_URL, request)).catch(() => {});
    };
    createRoot((dispose) => {
      api.lifecycle.onDispose(dispose);
      // Other screens, such as the diff viewer, lie over a conversation.
      const shown = createMemo((before) => {
        const { name, params } = api.route.current;
        return name === 'session' ? rootOf(params.sessionID) : name === 'home' ? undefined : before;
      });
      const ready = createMemo((before) => before || api.state.ready);
      createEffect(() => ready() && report({ conversation: shown() }));
      // Two presses of Escape interrupt a turn, but if they come within 20 ms opencode reads them as one Alt-Escape.
      api.keymap.intercept('key', ({ event }) => {
        const inComposer = api.renderer.currentFocusedEditor && !api.ui.dialog.open;
        if (event.sequence === '\\x1b\\x1b' && inComposer && shown()) api.client.session.abort({ sessionID: shown() });
      });
      api.event.on('tui.command.execute', ({ properties }) => {
        const [verb, turnId, name] = properties.command.split(' ');
        if (verb !== '${PLUGIN_COMMAND}') return;
        const found = api.keymap
          .getCommandEntries({ visibility: 'registered', namespace: 'palette' })
          .find(({ command }) => command.slashName === name || command.slashAliases?.includes(name));
        if (found) api.keymap.dispatchCommand(found.command.name);
        // The TUI applies its changes when the batch of events is over.
        queueMicrotask(() => report({ conversation: shown(), ran: { turnId, known: found !== undefined } }));
      });
    });
  },
};
`;
