// Where this copy of maestro is installed. Bundles lie in dist/, so these work only in built code.
import { join } from 'node:path';

declare const BUILT_VERSION: string;

export const version = (): string => BUILT_VERSION;

export const packagePath = (...parts: string[]): string => join(__dirname, '..', ...parts);
