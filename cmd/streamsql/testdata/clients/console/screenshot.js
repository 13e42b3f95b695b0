// Writes a picture of the running demo to the file that its argument names. `make screenshot` runs it.

const { setTimeout: sleep } = require('node:timers/promises');
const { launch, openConsole } = require('./browser.js');
const { demo } = require('./server.js');

/** @param {import('./server.js').Scope} scope */
async function shoot(scope) {
  const server = await demo(scope);
  const context = await launch(scope, { viewport: { width: 1400, height: 1048 }, deviceScaleFactor: 1.5 });
  const tab = await openConsole(scope, server.url, { context });
  await sleep(70_000); // until the charts are full, and the start has left them
  await tab.page.screenshot({ path: process.argv[2] });
}

/** @type {(() => unknown)[]} */
const cleanUps = [];
shoot({ after: (cleanUp) => cleanUps.push(cleanUp) }).finally(async () => {
  for (const cleanUp of cleanUps) await cleanUp();
});
