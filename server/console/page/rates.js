/** Makes rates of counts that only grow. */
export class Rates {
  /** The samples of each count, the oldest first. @type {Map<string, [at: number, count: number][]>} */
  #samples = new Map();

  /** Notes all counts, and forgets those that are gone. @param {number} now @param {Map<string, number>} counts */
  note(now, counts) {
    const kept = 300, longestGap = 20_000;
    this.#samples = new Map([...counts].map(([key, count]) => {
      const samples = this.#samples.get(key) ?? [];
      const [at, before] = samples.at(-1) ?? [0, 0];
      if (count < before || now < at || now - at > longestGap) return [key, [[now, count]]]; // a new object, or a pause
      return [key, now - at < 500 ? samples : [...samples.slice(1 - kept), [now, count]]];
    }));
  }

  /** Returns the rate of about the last five seconds, or null until there are two samples. @param {string} key */
  perSecond(key) {
    const samples = this.#samples.get(key) ?? [];
    if (samples.length < 2) return null;
    const [now, count] = samples[samples.length - 1];
    const [at, before] = samples.findLast(([time]) => now - time >= 5000) ?? samples[0];
    return (1000 * (count - before)) / (now - at);
  }

  /** Returns the rate between each two samples. @param {string} key @returns {[at: number, rate: number][]} */
  history(key) {
    const samples = this.#samples.get(key) ?? [];
    return samples.slice(1).map(([at, count], i) => [at, (1000 * (count - samples[i][1])) / (at - samples[i][0])]);
  }
}

/** @param {(string | number)[]} parts */
export const keyOf = (...parts) => JSON.stringify(parts);

/** @param {Overview} overview */
export function countsOf({ nodes, detail }) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const node of nodes) {
    counts.set(keyOf('rows', node.name), node.rows).set(keyOf('held', node.name), node.heldBack);
    for (const read of node.flow?.reads ?? []) counts.set(keyOf('read', node.name, read.name), read.rows);
  }
  detail?.flow?.workers.forEach((worker, i) => counts.set(keyOf('busy', detail.name, i), worker.busy));
  return counts;
}
