const assert = require('node:assert/strict');
const { test } = require('node:test');
const { launch, openConsole } = require('./browser.js');
const { otherSite, serve } = require('./server.js');

/** @param {import('./server.js').Scope} scope */
const blankSite = (scope) => otherSite(scope, (_, response) => response.setHeader('Content-Type', 'text/html').end('<!doctype html><body>'));

test('users sign in, and see what their role allows', async (t) => {
  const server = await serve(t, '--password=sesame');
  server.password = 'sesame';
  await server.sql(`CREATE USER ann PASSWORD 'pä:ßword'; CREATE STREAM s (t TEXT); CREATE VIEW v AS SELECT t::int FROM s; INSERT INTO s VALUES ('private'); FLUSH`);
  const tab = await openConsole(t, `${server.url}#/rejects`, { expected: /status of 401/ });
  const signIn = async (/** @type {string} */ user, /** @type {string} */ password) => {
    await tab.page.getByLabel('User').fill(user);
    await tab.page.getByLabel('Password').fill(password);
    await tab.page.keyboard.press('Enter');
  };
  await signIn('ann', 'wrong');
  await tab.shows('.failure', 'password authentication failed for user "ann"');
  await signIn('ann', 'pä:ßword');
  await tab.shows('.user', 'ann read_only');
  await tab.shows('main', /Only an admin may see reasons and records.* v expression – hidden/);
  assert.doesNotMatch(await tab.page.content(), /private/);

  await tab.page.reload();
  await tab.go('SQL');
  await tab.run('DROP VIEW v');
  await tab.shows('.failure', /permission denied.*has the role read_only/);
  const kept = await tab.page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }, document.cookie, location.href]));
  assert(!kept.includes('ßword') && !kept.includes(Buffer.from('ann:pä:ßword').toString('base64')), kept);

  await server.sql(`ALTER USER ann PASSWORD 'another'`);
  await tab.shows('.login', 'Your sign-in has ended');
  await signIn('streamsql', 'sesame');
  await tab.shows('.user', 'streamsql admin');
  assert.equal(await tab.editor.inputValue(), '');
  await tab.go('Rejects');
  await tab.shows('summary', /invalid input syntax.*private/);
  await Promise.all([tab.page.waitForEvent('load'), tab.click('Sign out')]);
  await tab.shows('.login', 'Sign in to streamsql');
  assert.deepEqual(await tab.page.evaluate(() => Object.keys(sessionStorage)), []);
});

test('a page of another origin can link to the console, and no more', async (t) => {
  const [stranger, trusted] = [await blankSite(t), await blankSite(t)];
  const server = await serve(t, `--http-origin=${trusted}`), page = await (await launch(t)).newPage();
  const sql = 'CREATE TABLE t (n INT)';
  for (const origin of [stranger, trusted]) {
    await page.goto(origin);
    const outcomes = await page.evaluate(async ([url, body]) => {
      const api = `${url}console/api/`, outcome = (/** @type {Promise<Response>} */ call) => call.then(() => 'read', () => 'refused');
      return [
        await outcome(fetch(`${api}overview`)),
        await outcome(fetch(`${api}sql`, { method: 'POST', body, headers: { 'Content-Type': 'application/json' } })),
        await outcome(fetch(`${api}sql`, { method: 'POST', body, mode: 'no-cors' })),
      ];
    }, [server.url, JSON.stringify({ sql })]);
    assert.deepEqual(outcomes, ['refused', 'refused', 'refused']);

    const refusal = page.waitForEvent('console', (message) => message.text().includes('frame-ancestors'));
    await page.evaluate((src) => document.body.append(Object.assign(document.createElement('iframe'), { src })), server.url);
    await refusal;
  }
  const query = encodeURIComponent(sql);
  await page.setContent(`<a href="${server.url}?sql=${query}#/sql/${query}">console</a>`);
  await page.getByRole('link').click();
  assert.equal(await page.getByRole('textbox', { name: 'SQL' }).inputValue(), '');
  assert.equal(await server.sql('SHOW TABLES'), '');
});

test('the console answers only to names that it knows', async (t) => {
  const server = await serve(t, '--http-host=known.test'), context = await launch(t);
  const page = await context.newPage();
  assert.equal((await page.goto(server.url.replace('127.0.0.1', 'unknown.test')))?.status(), 403);
  assert.match(await page.innerText('body'), /"unknown.test"\nHINT: .*--http-host/);

  // Under such a name a browser does not say which site a request is for, only which origin.
  const tab = await openConsole(t, `${server.url.replace('127.0.0.1', 'known.test')}#/sql`, { context });
  await tab.run('SELECT 1');
  await tab.hasRows('1');
});

test('the policy lets no text become markup or code', async (t) => {
  const server = await serve(t), tab = await openConsole(t, server.url, { expected: /Trusted|Content Security Policy/ });
  await assert.rejects(tab.page.evaluate(() => document.body.insertAdjacentHTML('beforeend', '<b>')), /TrustedHTML/);
  await assert.rejects(tab.page.evaluate(() => (document.createElement('script').text = '1')), /TrustedScript/);
});
