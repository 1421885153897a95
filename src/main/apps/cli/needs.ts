import {
  canConsent,
  CONSENT_PURPOSE,
  CONSENT_QUESTION,
  describeSecretFiles,
  describeShell,
  describeTerms,
} from '../../../shared/consent.ts';
import { Refusal } from '../../../shared/errors.ts';
import { isRequest, reachOf, type Need, type Verdict } from '../../../shared/needs.ts';
import type { Door, Invocation } from './invocation.ts';
import { ask, hasTerminal, isInSeat, isYes, printAnswer, printProgress, whyNoTerminal } from './terminal.ts';

export async function listNeeds({ engine, workspace }: Invocation, json: boolean): Promise<number> {
  const needs = (await engine.invoke('needs.list', {})).filter((need) => need.workspace === workspace);
  const lines = needs.map(
    (need) =>
      `${need.id}  ${need.kind}  ${need.title}\n${`${need.detail}\n${howToAnswer(need)}`.replaceAll(/^/gm, '    ')}`,
  );
  printAnswer(json, needs, lines.join('\n') || 'Nothing needs you.');
  return 0;
}

/** Lists what is always allowed in the workspace, after revoking one or allowing the real shell. */
export async function allowedCommand(
  invocation: Invocation,
  { revoke: approvalId, realShell, json }: { revoke?: number; realShell?: boolean; json?: boolean },
): Promise<number> {
  const { engine, workspace } = invocation;
  if (realShell && !(await askForConsent(invocation))) {
    printProgress('Nothing was allowed.');
    return 1;
  }
  if (approvalId !== undefined) await engine.invoke('needs.revoke', { workspace, approvalId });
  const allowed = await engine.invoke('needs.allowed', { workspace });
  const lines = allowed.map(({ id, label }) => `${id}  ${label}`);
  printAnswer(json, allowed, lines.join('\n') || 'No command is always allowed here.');
  if (!json) printProgress(await shellNotice(invocation));
  return 0;
}

/** Only a question. An approval, like a review, takes the window or a terminal's prompt. */
export async function answerNeed({ engine }: Invocation, needId: number, text: string): Promise<number> {
  const need = engine.read('needs.list', {}).find(({ id }) => id === needId);
  await engine.invoke('needs.answer', { needId, text });
  printProgress(`Answered. If nothing is driving that session: quarterdeck chat resume ${need?.rootId}`);
  return 0;
}

/** Several trees may be attended at once, and their questions take turns. */
let terminalIsFree = Promise.resolve();

/**
 * Waits until `isOver`, putting each question and approval of the tree to the person meanwhile. One that cannot be asked here is
 * reported and stays in Needs you.
 */
export async function attend(invocation: Invocation, rootId: string, isOver: () => boolean): Promise<void> {
  const { engine, signal } = invocation;
  const seen = new Set<number>();
  const isNew = (need: Need) =>
    (isRequest(need) || (need.kind === 'model' && engine.driver.awaitsReset(need.rootId))) &&
    treesOf(invocation, rootId).includes(need.rootId) &&
    !seen.has(need.id);
  const next = () => engine.read('needs.list', {}).find(isNew) ?? (isOver() ? null : undefined);
  const stopPrinting = printRetries(engine, rootId);
  try {
    for (let need; (need = await engine.until(next, signal));) {
      seen.add(need.id);
      const request = need;
      await (terminalIsFree = terminalIsFree.then(() => present(invocation, request)));
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    stopPrinting();
  }
}

/** Resolves once the tree has finished or needs a person, whichever process drives it, or on an interruption. */
export function untilSettled(invocation: Invocation, rootId: string): Promise<void> {
  return attend(
    invocation,
    rootId,
    () => !treesOf(invocation, rootId).some((id) => invocation.engine.driver.isLive(id)),
  );
}

/** With those that `chat` has reached from it, which may have no other process to drive them. */
function treesOf({ engine }: Invocation, rootId: string): string[] {
  return [rootId, ...engine.driver.engaged];
}

async function present(invocation: Invocation, need: Need): Promise<void> {
  const isOpen = () => invocation.engine.read('needs.list', {}).some(({ id }) => id === need.id);
  if (!isOpen()) return;
  printProgress(`${need.title}\n${need.detail.replaceAll(/^/gm, '  ')}`);
  if (!isRequest(need)) return printProgress('Waiting for the reset. Ctrl-C stops waiting.');
  if (hasTerminal()) await askRequest(invocation, need, isOpen);
  if (isOpen()) printProgress(`This ${need.kind} waits in Needs you. ${howToAnswer(need)}`);
}

export function howToAnswer({ id, kind, rootId, runId }: Need): string {
  const resumeRun = `at a terminal: quarterdeck workflow resume ${runId}`;
  const resumeSession = `quarterdeck chat resume ${rootId}`;
  return {
    question: `To answer it: quarterdeck answer ${id} TEXT`,
    approval: `To decide it, at a terminal: ${resumeSession}`,
    session_budget: `To raise the budget, at a terminal: ${resumeSession}`,
    model: `To go on: ${resumeSession}\nTo go on with another model: quarterdeck resume --switch-to MODEL`,
    review: `To review it, ${resumeRun}`,
    checkpoint: `To decide it, ${resumeRun}`,
    run_budget: `To raise the limits, ${resumeRun}`,
  }[kind];
}

/** For a tree that is paused, or needs the person. */
export function howToGoOn(engine: Door, rootId: string): string {
  const needs = engine.read('needs.list', {}).filter((need) => need.rootId === rootId);
  return [...new Set(needs.map(howToAnswer))].join('\n') || `To go on: quarterdeck chat resume ${rootId}`;
}

async function askRequest(invocation: Invocation, need: Need, isOpen: () => boolean): Promise<void> {
  const { engine, signal } = invocation;
  const { id: needId, kind } = need;
  const answered = new AbortController();
  const stopListening = engine.onChange(() => isOpen() || answered.abort());
  const until = AbortSignal.any([signal, answered.signal]);
  const question = kind === 'question' ? 'Your answer: ' : approvalQuestion(need);

  if (need.isOfflineCommand) await offerConsent(invocation, need.workspace, until);
  // The consent has answered it.
  if (!isOpen()) return stopListening();

  let text: string | undefined;
  do text = await ask(question, until);
  while (text === '' && kind === 'question');
  stopListening();

  if (!isOpen()) return printProgress('That was answered elsewhere.');
  if (text === undefined) return;
  if (kind === 'question') return engine.invoke('needs.answer', { needId, text });
  await engine.invoke('needs.decide', { needId, verdict: verdictOf(need, text) });
}

function approvalQuestion(need: Need): string {
  const forGood = need.canBeKept ? ', and "w" always in this workspace' : '';
  return `Allow it?${need.always ? ` "a" allows ${need.always} for this ${reachOf(need)}${forGood}.` : ''} [y/N] `;
}

function verdictOf({ always, canBeKept }: Need, text: string): Verdict {
  if (canBeKept && /^w(orkspace)?$/i.test(text)) return 'workspace';
  if (always && /^a(lways)?$/i.test(text)) return 'always';
  return isYes(text) ? 'once' : 'deny';
}

/** Prints each wait for a model in a tree, from now on. Returns a function that stops it. */
function printRetries(engine: Door, rootId: string): () => void {
  let seen = engine.read('sessions.retries', { sessionId: rootId }).latest;
  let lastCause: string | undefined;
  return engine.onChange(() => {
    const { latest, retries } = engine.read('sessions.retries', { sessionId: rootId, after: seen });
    for (const { sessionId, agent, card } of retries) {
      const who = sessionId === rootId ? '' : `  waiting    ${agent}: `;
      // A whole round meets the same fault, so it is spelt out once.
      printProgress(`${who}${card.title}.${card.detail === lastCause ? '' : ` ${card.detail}`}`);
      lastCause = card.detail;
    }
    seen = latest;
  });
}

/** Says why, if the tree has paused on its model. */
export function printModelPause(engine: Door, rootId: string): void {
  const need = engine.read('needs.list', {}).find((open) => open.kind === 'model' && open.rootId === rootId);
  if (need) printProgress(`Paused. ${need.detail}\n${howToAnswer(need)}`);
}

const HOW_TO_ALLOW = '"quarterdeck allowed --real-shell" allows it.';

/** Asks at the terminal, unless the person has answered before or their answer would change nothing. */
export async function offerConsent({ engine }: Invocation, workspace: string, signal: AbortSignal): Promise<void> {
  const consent = await engine.invoke('needs.consent', { workspace });
  if (!canConsent(consent) || consent.wasAsked) return;
  await printTerms(engine, workspace);
  const allow = await askYesOrNo(signal);
  if (allow === undefined) return;
  await engine.invoke('needs.decideConsent', { workspace, allow });
  printProgress(
    allow
      ? 'Allowed. "quarterdeck allowed" lists it, with the id that its --revoke takes.'
      : `Each command will ask. If you change your mind, ${HOW_TO_ALLOW}`,
  );
}

/** Before a session's first turn at a terminal. It says nothing if the session has the real shell already. */
export async function introduceShell(invocation: Invocation, sessionId: string): Promise<void> {
  const { engine, workspace, signal } = invocation;
  const shellNow = async () => (await engine.invoke('sessions.view', { sessionId })).shell;
  const before = await shellNow();
  if (before.kind === 'real' || before.cause === 'consent') await offerConsent(invocation, workspace, signal);
  const shell = await shellNow();
  if (shell.kind === 'portable') printProgress(describeShell(shell));
}

/** For `quarterdeck allowed --real-shell`. False if the person says no after all. */
async function askForConsent({ engine, workspace, signal }: Invocation): Promise<boolean> {
  const consent = await engine.invoke('needs.consent', { workspace });
  if (consent.shell.kind === 'real') return true;
  if (!canConsent(consent)) throw new Refusal(`Nothing was allowed. ${describeShell(consent.shell)}`);
  if (isInSeat())
    throw new Refusal(
      `Nothing was allowed: ${whyNoTerminal()}. Do it in the window, or at your own terminal: quarterdeck allowed --real-shell`,
    );
  await printTerms(engine, workspace);
  // In a script, the command is itself the person's word. No agent's shell or sandbox can reach it.
  const allow = !hasTerminal() || (await askYesOrNo(signal)) === true;
  if (allow) await engine.invoke('needs.decideConsent', { workspace, allow });
  return allow;
}

/** Which shell the workspace's agents have, and why. `willOffer` says that `offerConsent` follows an approval. */
export async function shellNotice({ engine, workspace }: Invocation, { willOffer = false } = {}): Promise<string> {
  const consent = await engine.invoke('needs.consent', { workspace });
  if (willOffer && canConsent(consent) && !consent.wasAsked)
    return 'If you approve, you are asked once whether agents may use the real shell here.';
  return `${describeShell(consent.shell)}${canConsent(consent) ? ` ${HOW_TO_ALLOW}` : ''}`;
}

/** Either answer is remembered, so a stray Enter is neither. */
async function askYesOrNo(signal: AbortSignal): Promise<boolean | undefined> {
  for (;;) {
    const answer = await ask(`${CONSENT_QUESTION} [yes/no] `, signal);
    if (answer === undefined) return undefined;
    if (isYes(answer) || /^no?$/i.test(answer)) return isYes(answer);
  }
}

async function printTerms(engine: Door, workspace: string): Promise<void> {
  const terms = await engine.invoke('needs.consentTerms', { workspace });
  const { sentence, lines } = describeSecretFiles(terms);
  const rows = Object.entries(describeTerms(terms)).map(([name, text]) => `  ${name.padEnd(9)}${text}`);
  printProgress(
    ['', `The real shell: ${CONSENT_PURPOSE}`, ...rows, sentence, ...lines.map((line) => `  ${line}`)].join('\n'),
  );
}
