// Fills in a prompt's {names}.
export const filled = (template: string, values: Record<string, unknown>): string =>
  template.trim().replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));
