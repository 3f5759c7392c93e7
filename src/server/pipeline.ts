// The one way that a tool is run: validate, resolve the target, authorise, run, redact.
import { createHash } from 'node:crypto';
import { type Attempt, failureResult, type Reply, type ToolResult } from '../base/client/contract.ts';
import { MaestroError, messageOf } from '../base/errors.ts';
import { log } from '../base/log.ts';
import { redact } from '../base/redact.ts';
import { explainIssue, withChoicesInLowerCase } from '../base/validation.ts';
import type { Caller } from '../sessions/caller.ts';
import type { CallKey } from '../sessions/model.ts';
import { assertMayUse, BeyondRights, forbidden, mayUse } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import { findTool } from '../tools/discovery.ts';
import { pageOf } from '../tools/paging.ts';
import { type Call, hasTarget, type Services, type Tool } from '../tools/tool.ts';

/** What the transport knows about one call. */
export interface Request extends Pick<Call, 'caller' | 'signal' | 'progress' | 'openStream' | 'continueWith'> {
  attempt?: Attempt;
  patienceMs: number;
  pageChars: number;
}

function validate(tool: Tool, given: Reply): Reply {
  // Models often write null for an argument that they mean to leave out.
  const present = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const result = tool.input.safeParse(withChoicesInLowerCase(present, tool.input.shape), { reportInput: true });
  if (result.success) return result.data;
  throw new MaestroError(
    'invalid_input',
    `${tool.name}: ${result.error.issues.map((issue) => explainIssue(issue, tool.input.shape, 'argument')).join('; ')}.`,
  );
}

function resolveTargets({ access }: Tool, input: Reply, find: Call['find']): Session[] {
  if (!hasTarget(access)) return [];
  return [...new Set([input.target ?? input.targets ?? []].flat().map((target) => find(String(target))))];
}

function authorise({ name, toolset, access }: Tool, targets: Session[], caller: Caller, { rights }: Services): void {
  if (access === 'owner' && caller.role !== 'owner')
    throw forbidden(`Only the owner may use ${name}, from a terminal of their own.`);
  assertMayUse(caller, name);
  if (access === 'full') rights.assertPower(caller, `use the toolset ${toolset}`);
  if (hasTarget(access)) for (const target of targets) rights.assert(caller, access, target);
}

/** What a call does. How long the caller will wait, and how it names a session, do not make it another call. */
function essenceOf(
  tool: Tool,
  { key: _key, wait: _wait, timeout: _timeout, ...rest }: Reply,
  targets: Session[],
  caller: Caller,
): string {
  const named = targets.length > 0 && { target: targets.map(({ id }) => id).join(), targets: undefined };
  const from = ('cwd' in tool.input.shape || rest.handoff !== undefined) && { from: caller.cwd };
  return `${tool.name} ${JSON.stringify({ ...rest, ...named, ...from })}`;
}

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64url');

function keyOf({ key }: Reply, { attempt, caller }: Request, digest: () => string): CallKey | undefined {
  if (key === undefined) return attempt?.id ? { name: `attempt:${attempt.id}` } : undefined;
  return { name: `${caller.session?.id ?? caller.role}:${key}`, digest: digest() };
}

async function run(tool: Tool, given: Reply, request: Request, services: Services): Promise<Reply> {
  const { attempt } = request;
  const input = validate(tool, given);
  const find = (name: string): Session =>
    services.tree.resolve(
      name,
      (session) => services.rights.canSee(request.caller, session),
      tool.lookup?.(input, services),
    );
  const targets: Session[] = [];
  let unresolved: unknown;
  try {
    targets.push(...resolveTargets(tool, input, find));
  } catch (error) {
    // The error names sessions, so a caller that may not use the tool is refused first.
    if (mayUse(request.caller, tool.name)) throw error;
    unresolved = error;
  }
  const essence = (fields: Reply): string => essenceOf(tool, fields, targets, request.caller);
  const digest = (): string => digestOf(essence(input));
  const caller = { ...request.caller, approved: services.asking.takeApproval(request.caller, digest, attempt?.id) };
  if (attempt?.repeated && tool.effect !== 'read' && !tool.repeatable) {
    throw new MaestroError(
      'interrupted',
      `The daemon restarted during ${tool.name}, which may or may not have acted. Check, then try again.`,
    );
  }
  const startedAt = attempt?.startedAt ?? Date.now();
  try {
    authorise(tool, targets, caller, services);
    if (unresolved) throw unresolved;
    return await tool.run(input, {
      ...services,
      ...request,
      caller,
      targets,
      find,
      startedAt,
      answerBy: startedAt + request.patienceMs,
      target() {
        if (!targets[0]) throw new Error(`${tool.name} declares no target`);
        return targets[0];
      },
      key: () => keyOf(input, request, digest),
      page: (text, { cursor, share = 1 } = {}) => pageOf(text, request.pageChars * share, cursor),
      invoke: (inner, innerInput) => run(inner, innerInput, request, services),
    });
  } catch (error) {
    if (!(error instanceof BeyondRights)) throw error;
    const hidden = tool.secretFields?.filter((name) => name in input).map((name) => [name, '[not shown]']) ?? [];
    throw services.asking.seekApproval(caller, error, essence({ ...input, ...Object.fromEntries(hidden) }), digest());
  }
}

export function failureOf(error: unknown, logFile: string): ToolResult {
  if (error instanceof MaestroError) return failureResult(error.code, redact(error.message));
  log('a call failed', error);
  return failureResult('internal', redact(`${messageOf(error)}. ${logFile} has the details.`));
}

export async function callTool(name: string, input: Reply, request: Request, services: Services): Promise<ToolResult> {
  const reply = await run(findTool(services.catalog, name), input, request, services);
  const text = redact(JSON.stringify({ ...request.attempt?.settled, ...reply }));
  return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text) };
}
