import { failureOf, forgetTicket, hasTicket, signIn } from './api.js';
import { h, redraw } from './lib/dom.js';
import { callout, failureView } from './lib/widgets.js';
import { forgetDraft } from './sql/history.js';
import { refreshAll, server } from './watch.js';

/** @type {Failure | null} */
let refusal = null;

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const fields = new FormData(/** @type {HTMLFormElement} */ (event.target));
  const user = String(fields.get('user'));
  try {
    await signIn(user, String(fields.get('password')));
    refusal = null;
    if (server.overview && server.overview.user !== user) startAfresh();
    else refreshAll();
  } catch (error) {
    refusal = failureOf(error);
    redraw();
  }
}

/** Leaves nothing of one user's work for the next. */
function startAfresh() {
  forgetDraft();
  location.reload();
}

export function signOut() {
  forgetTicket();
  startAfresh();
}

export function loginPage() {
  return h('main.login', null,
    h('form.card', { method: 'post', onsubmit: submit },
      h('img', { src: 'console/icon.svg', alt: '', width: 36, height: 36 }),
      h('h1', null, 'Sign in to streamsql'),
      h('p.muted', null, location.host),
      refusal ? failureView(refusal) : hasTicket() && callout('info', 'Your sign-in has ended. ', server.failure?.detail),
      !isSecureContext && callout('warning', 'This connection is not encrypted, so others on the network can read your password.'),
      h('label', null, 'User', h('input', { name: 'user', autocomplete: 'username', autocapitalize: 'none', required: true, autofocus: true })),
      h('label', null, 'Password', h('input', { name: 'password', type: 'password', autocomplete: 'current-password', required: true })),
      h('button.button.primary', { type: 'submit' }, 'Sign in')));
}
