// After a flood of output, V8 may keep 5 MB of garbage for good, since it collects only when there is more work.

const QUIET_MS = 15_000;
const GROWTH_BYTES = 2 * 1024 * 1024;

let timer: NodeJS.Timeout | undefined;
let tidyBytes = 0;

function bytesInUse(): number {
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

function tidy(): void {
  if (bytesInUse() < tidyBytes + GROWTH_BYTES) return;
  globalThis.gc?.();
  tidyBytes = bytesInUse();
}

export function tidyOnceQuiet(): void {
  timer = timer?.refresh() ?? setTimeout(tidy, QUIET_MS).unref();
}
