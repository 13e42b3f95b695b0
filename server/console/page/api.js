import { stored } from './lib/storage.js';

const ticket = stored('sessionStorage', 'ticket');

/** What a call throws. Its status is 0 if there was no answer. */
export class CallError extends Error {
  /** @param {number} status @param {Failure} failure */
  constructor(status, failure) {
    super(failure.message);
    this.status = status;
    this.failure = failure;
  }
}

/** @param {unknown} error @returns {Failure} */
export const failureOf = (error) => (error instanceof CallError ? error.failure : { message: String(error) });

const lost = () => new CallError(0, { message: 'the server does not answer' });

/** @param {string} path @param {RequestInit} init */
async function call(path, init) {
  const headers = { ...(hasTicket() && { Authorization: `Bearer ${ticket.get()}` }), ...init.headers };
  const response = await fetch(`console/api/${path}`, { ...init, headers }).catch(() => Promise.reject(lost()));
  if (response.ok) return response;
  const body = await response.json().catch(() => null); // a proxy has its own errors
  throw new CallError(response.status, body?.error ?? { message: `the answer was ${response.status} ${response.statusText}` });
}

/**
 * @template {keyof Answers} Path
 * @param {Path} path @param {Record<string, string>} [options]
 * @returns {Promise<Answers[Path]>}
 */
export async function get(path, options) {
  const patience = 15_000;
  const response = await call(`${path}?${new URLSearchParams(options)}`, { signal: AbortSignal.timeout(patience) });
  return response.json().catch(() => Promise.reject(lost()));
}

/** @typedef {{overview: Overview, catalog: Relation[], rejects: Rejects}} Answers */

export const hasTicket = () => ticket.get() !== '';

export const forgetTicket = () => ticket.set('');

/** Trades a password for a ticket, so that it need not be kept. @param {string} user @param {string} password */
export async function signIn(user, password) {
  const credentials = btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)));
  const response = await call('login', { method: 'POST', headers: { Authorization: `Basic ${credentials}` } });
  ticket.set((await response.json()).ticket);
}

/**
 * Runs some SQL, and returns after its last event. The signal closes the connection, which ends the run on the server.
 * @param {{sql: string, live: boolean}} request @param {AbortSignal} signal @param {(event: RunEvent) => void} take
 */
export async function runSQL(request, signal, take) {
  const response = await call('sql', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(request), signal });
  const reader = /** @type {NonNullable<Response['body']>} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ; ) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined || signal.aborted) throw new CallError(0, { message: 'the connection to the server was lost' });
    const blocks = (rest + value).split('\n\n');
    rest = blocks.pop() ?? '';
    for (const block of blocks) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name) take(/** @type {RunEvent} */ ({ name, data: JSON.parse(data) }));
      if (name === 'end' || name === 'error') return;
    }
  }
}
