/**
 * In a terminal's spec, holds the variables that were taken away from its program, as JSON. They may be the user's own
 * keys, so the host keeps this one from the program and gives it only to the daemon.
 */
export const WITHHELD = 'MAESTRO_WITHHELD';
