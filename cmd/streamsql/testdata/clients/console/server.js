// Runs the binary that STREAMSQL names, and the other servers that a test needs, on loopback.

const { execFile, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const os = require('node:os');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');

/** @typedef {{after: (cleanUp: () => unknown) => void}} Scope A test, or whatever else has an end. */

const { STREAMSQL: binary = 'streamsql', ...env } = process.env;
const patience = 90_000;

/** Repeats a check until it does not throw. @template T @param {() => T | Promise<T>} check */
async function eventually(check) {
  for (const deadline = Date.now() + patience; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

class Server {
  url = '';
  /** The admin's, for sql. */
  password = '';
  log = '';
  isRunning = false;
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'streamsql-console-'));
  #address = '';
  #stop = async () => {};

  /** @param {Scope} scope */
  constructor(scope) {
    scope.after(async () => {
      await this.stop();
      fs.rmSync(this.folder, { recursive: true });
    });
  }

  /** Starts it, after a stop on the same port for HTTP. @param {'serve' | 'demo'} command @param {string[]} flags */
  async start(command, ...flags) {
    const web = this.url ? new URL(this.url).host : '127.0.0.1:0';
    const child = spawn(binary, [command, '--listen=127.0.0.1:0', `--http=${web}`, '--parallelism=4', ...flags], {
      cwd: this.folder, env, stdio: ['ignore', 'ignore', 'pipe'],
    });
    const exited = once(child, 'close');
    [this.log, this.isRunning] = ['', true];
    this.#stop = async () => {
      this.isRunning = false;
      child.kill('SIGKILL');
      await exited;
    };
    child.stderr.on('data', (text) => (this.log += text));
    await eventually(() => {
      const port = /(?:PostgreSQL clients.*127\.0\.0\.1:| -p )(\d+)\D/.exec(this.log), url = /console(?:=|: )(http:\S+)\s/.exec(this.log);
      if (!port || !url) throw new Error(`the server is not ready:\n${this.log}`);
      [this.#address, this.url] = [`127.0.0.1:${port[1]}`, url[1]];
    });
    return this;
  }

  stop() {
    return this.#stop();
  }

  /** Runs statements in the shell, and returns their rows as CSV without the first header. @param {string} text */
  async sql(text) {
    const { stdout } = await promisify(execFile)(binary, [this.#address, '--format=csv', '-c', text], { env: { ...env, PGPASSWORD: this.password } });
    return stdout.slice(stdout.indexOf('\n') + 1).trim();
  }

  /** @param {string} name @param {string | Buffer} content */
  write(name, content) {
    fs.appendFileSync(path.join(this.folder, name), content);
  }
}

/** @param {Scope} scope @param {string[]} flags */
const serve = (scope, ...flags) => new Server(scope).start('serve', ...flags);

/** @param {Scope} scope */
const demo = (scope) => new Server(scope).start('demo');

/** Serves another site, and returns its origin. @param {Scope} scope @param {http.RequestListener} answer */
async function otherSite(scope, answer) {
  const site = http.createServer(answer).listen(0, '127.0.0.1');
  scope.after(() => site.close().closeAllConnections());
  await once(site, 'listening');
  return `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (site.address()).port}`;
}

module.exports = { Server, demo, eventually, otherSite, patience, serve };
