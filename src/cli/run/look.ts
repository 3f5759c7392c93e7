// The colours and the first layout of a run's output, from the settings.
import type { Client } from '../../base/client/client.ts';
import { MaestroError } from '../../base/errors.ts';
import { wantsColour } from '../output.ts';
import type { Task } from './shapes.ts';

/** The first seven are the settings `colors.*`. */
export type Tone =
  'task' | 'review' | 'signal' | 'warn' | 'error' | 'info' | 'timestamp' | 'hold' | 'bold' | 'selected';

export type Paint = (tone: Tone | undefined, text: string) => string;

export interface Layout {
  layout: 'tree' | 'flowchart';
  direction: 'horizontal' | 'vertical';
  steps: boolean;
}

export interface Look extends Layout {
  paint: Paint;
}

const FIXED: Partial<Record<Tone, string>> = { hold: '38;5;208', bold: '1', selected: '7' };

export const phaseTone = ({ phase }: Task): Tone => (phase === 'task' || phase === 'planning' ? 'task' : 'review');

export function lookFrom(settings: Map<string, unknown>, coloured: boolean): Look {
  const codeOf = (tone: Tone): string | undefined => {
    const parts = String(settings.get(`colors.${tone}`) ?? '').match(/[\da-f]{2}/gi);
    return parts ? `38;2;${parts.map((part) => Number.parseInt(part, 16)).join(';')}` : FIXED[tone];
  };
  return {
    layout: settings.get('view.layout') === 'flowchart' ? 'flowchart' : 'tree',
    direction: settings.get('view.direction') === 'vertical' ? 'vertical' : 'horizontal',
    steps: settings.get('view.steps') === true,
    paint(tone, text) {
      const code = coloured && tone && codeOf(tone);
      return code ? `\x1b[${code}m${text}\x1b[0m` : text;
    },
  };
}

export async function lookOf(client: Client, cwd: string): Promise<Look> {
  const { settings } = await client.call('settings_show', { cwd }).catch((error) => {
    // An agent may be barred from the settings, and a run's folder may be gone. Neither is a reason not to follow it.
    if (error instanceof MaestroError && error.code !== 'daemon_unavailable') return { settings: [] };
    throw error;
  });
  const rows = settings as { key: string; value: unknown }[];
  return lookFrom(new Map(rows.map(({ key, value }) => [key, value])), wantsColour());
}
