import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openEngine } from '../../src/main/engine/engine.ts';
import { DATABASE_NAME } from '../../src/main/platform/database/store.ts';
import { withDatabase } from './database.ts';
import { makeFolder, makeHome } from './folders.ts';
import { startModelServer } from './model-server.ts';

const PRICES = { input: 3, output: 15 };
export const MAX_TOKENS = 1000;

/** A home, a workspace and a scripted model server, with the environment that joins them. */
export async function makeWorld(
  respond,
  { files = {}, settings, model = {}, env = {}, key, cache, onEnd = onTestFinished } = {},
) {
  const home = makeHome(onEnd, settings ? { 'settings.json': JSON.stringify(settings) } : {});
  const workspace = makeFolder(onEnd, files);
  const server = await startModelServer(respond, { key, cache });
  onEnd(() => server.close());
  const entry = {
    id: 'test-model',
    api_type: 'openai-chat-completions',
    max_tokens: MAX_TOKENS,
    prices: PRICES,
    ...model,
  };
  const environment = {
    PATH: process.env.PATH,
    HOME: home,
    QUARTERDECK_HOME: home,
    AGENT_MODELS: JSON.stringify([entry]),
    LLM_BASE_URL: server.url,
    ...env,
  };
  return { home, workspace, server, environment };
}

/** An engine on that world, as the window has, with the steps that tests take again and again. */
export function attach(world, options = {}, onEnd = onTestFinished) {
  const { home, workspace, environment, isFirstStart } = world;
  if (environment.QUARTERDECK_HOME === home && !isFirstStart) withDatabase(join(home, DATABASE_NAME));
  const engine = openEngine({ environment, drives: 'everything', reviews: 'queue', ...options });
  const { store } = engine.services;
  let closing;
  const close = () => (closing ??= engine.close());
  onEnd(close);
  const invoke = (name, input = {}) => engine.invoke(name, input);
  const settled = (rootId) => store.until(() => (engine.driver.isLive(rootId) ? undefined : true));
  const events = async (sessionId) => (await invoke('sessions.transcript', { sessionId, limit: 500 })).events;

  /** Gives the run once it has ended or waits for a person. */
  const rest = async (runId) => {
    await settled((await invoke('runs.view', { runId })).managerId);
    return invoke('runs.view', { runId });
  };
  const approve = async (runId, { hold = false, ...limits } = {}) => {
    const { allowance } = await invoke('runs.review', { runId });
    await invoke('runs.approve', { runId, hold, limits: { ...allowance.limits, ...limits } });
  };
  const start = async (name, { args = {}, ...choices } = {}) => {
    const { runId } = await invoke('runs.request', { workspace, name, args });
    await approve(runId, choices);
    return runId;
  };
  return {
    ...world,
    engine,
    store,
    close,
    invoke,
    settled,
    events,
    rest,
    approve,
    start,
    run: async (name, choices) => rest(await start(name, choices)),
    session: async (choices = {}) => (await invoke('sessions.create', { workspace, ...choices })).sessionId,
    /** Gives the session's last event once it has done with the line. */
    async say(sessionId, text) {
      await invoke('sessions.send', { sessionId, text });
      await settled(sessionId);
      return (await events(sessionId)).at(-1);
    },
  };
}

export async function openDeck(respond, options) {
  return attach(await makeWorld(respond, options));
}

/** Holds a scripted reply back until the test opens it. `reached` tells that a request is waiting there. */
export function gate() {
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  return {
    reached: reached.promise,
    open: opened.resolve,
    async pass(reply) {
      reached.resolve();
      await opened.promise;
      return reply;
    },
  };
}
