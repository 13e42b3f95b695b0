// Drives headless Chromium: the one that CHROMIUM names, or else the one on PATH.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { chromium } = require('playwright-core');
const { eventually, patience } = require('./server.js');

/** @import { BrowserContext, BrowserContextOptions, Locator, Page } from 'playwright-core' */
/** @import { Scope } from './server.js' */

function findChromium() {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const candidates = ['chromium', 'chromium-browser'].flatMap((name) => folders.map((folder) => path.join(folder, name)));
  const found = process.env.CHROMIUM || candidates.find((file) => fs.existsSync(file));
  if (!found) throw new Error('Chromium is missing: install it, or set CHROMIUM to its path');
  return found;
}

/** @param {Scope} scope @param {BrowserContextOptions} [options] */
async function launch(scope, options) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    chromiumSandbox: process.getuid?.() !== 0, // root cannot have it
    args: [
      '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync',
      '--font-render-hinting=none', '--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
  scope.after(() => browser.close());
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, reducedMotion: 'reduce', ...options });
  context.setDefaultTimeout(patience);
  return context;
}

/** A tab with the console in it. */
class Tab {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.editor = page.getByRole('textbox', { name: 'SQL' });
  }

  /** @param {string} name */
  go(name) {
    return this.page.getByRole('navigation').getByRole('link', { name }).click();
  }

  /** @param {string} name */
  click(name) {
    return this.page.getByRole('button', { name, exact: true }).click();
  }

  /** @param {string} name */
  region(name) {
    return this.page.getByRole('region', { name, exact: true });
  }

  /** @param {string} name */
  node(name) {
    return this.page.locator('.node').filter({ has: this.page.getByText(name, { exact: true }) });
  }

  /** @param {string} sql */
  async run(sql, keys = 'Control+Enter') {
    await this.page.locator('.toolbar .primary:enabled').waitFor();
    await this.editor.fill(sql);
    await this.editor.press(keys);
  }

  /** Waits until an element's text, with single spaces, matches. @param {Locator | string} what @param {RegExp | string} wanted */
  shows(what, wanted) {
    const locator = typeof what === 'string' ? this.page.locator(what) : what;
    return eventually(async () => {
      const text = (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' ');
      assert(typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text), `${locator} shows ${JSON.stringify(text.slice(0, 2000))}, not ${wanted}`);
    });
  }

  /** Returns the rows of the result that are drawn, with | between their values. */
  rows() {
    return this.page.locator('.grid tbody tr:not(.gap)').evaluateAll((rows) =>
      rows.map((row) => [...row.children].slice(1, -1).map((cell) => cell.textContent).join('|')));
  }

  /** @param {string[]} wanted */
  hasRows(...wanted) {
    return eventually(async () => assert.deepEqual(await this.rows(), wanted));
  }

  /** Headless Chromium has all tabs in sight, so the page is only told that it is not. @param {boolean} hidden */
  setHidden(hidden) {
    return this.page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, hidden);
  }
}

/**
 * Opens the console. At the scope's end it must have had no error, broken no policy, and asked no other origin.
 * @param {Scope} scope @param {string} url
 * @param {{context?: BrowserContext, expected?: RegExp}} [options] The second matches the failed requests that the test brings about.
 */
async function openConsole(scope, url, { context, expected } = {}) {
  const page = await (context ?? (await launch(scope))).newPage();
  /** @type {string[]} */
  const faults = [];
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('dialog', (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(`a request to ${request.url()}`));
  page.on('console', (message) => {
    // The server may be stopped before the browser is.
    const isExpected = expected?.test(message.text()) || /net::ERR_(CONNECTION|EMPTY_RESPONSE|INCOMPLETE)/.test(message.text());
    if (['error', 'warning'].includes(message.type()) && !isExpected) faults.push(message.text());
  });
  scope.after(() => assert.deepEqual(faults, []));
  await page.goto(url);
  return new Tab(page);
}

module.exports = { launch, openConsole };
