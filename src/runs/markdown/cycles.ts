// Finds a cycle without recursion, since a chain may be thousands of tasks long.

/** The ids round the first cycle, with the first one again at the end. */
export function cycleIn(edges: ReadonlyMap<string, string[]>): string[] | undefined {
  const states = new Map<string, 'open' | 'done'>();
  const path = [{ id: '', next: edges.keys() as Iterator<string> }];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const { done, value: id } = top.next.next();
    if (done) {
      states.set(top.id, 'done');
      path.pop();
    } else if (states.get(id) === 'open') {
      const ids = path.map((step) => step.id);
      return [...ids.slice(ids.indexOf(id)), id];
    } else if (!states.has(id)) {
      states.set(id, 'open');
      path.push({ id, next: (edges.get(id) ?? []).values() });
    }
  }
  return undefined;
}
