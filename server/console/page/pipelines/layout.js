// Lays out a graph without cycles in columns, so that edges go from left to right and seldom cross.

/**
 * A place in a column. One without a name lets a long edge pass.
 * @typedef {{name: string | null, column: number, y: number, height: number, before: Spot[], after: Spot[]}} Spot
 */
/** @typedef {{from: string, to: string, spots: Spot[]}} Edge */
/** @typedef {{spots: Map<string, Spot>, edges: Edge[], columns: number, height: number}} Layout */

/**
 * @param {Map<string, string[]>} reads The inputs of each object, all of which are keys too.
 * @param {{height: number, gap: number, isCentered: boolean}} style Unless it is centered, an object is level
 *   with its first neighbor, which keeps the root of a tall tree in sight.
 * @returns {Layout} Each y is that of a middle.
 */
export function layOut(reads, { height, gap, isCentered }) {
  /** @type {Map<string, Spot>} */
  const spots = new Map([...columnsOf(reads)].map(([name, column]) => [name, { name, column, y: 0, height, before: [], after: [] }]));
  const spotOf = (/** @type {string} */ name) => /** @type {Spot} */ (spots.get(name));
  const edges = [...reads].flatMap(([to, inputs]) => inputs.map((from) => ({ from, to, spots: connect(spotOf(from), spotOf(to)) })));
  const columns = inOrder([...spots.values()]);
  columns.forEach((column) => place(column, column.map(() => 0), gap, false));

  const level = (/** @type {Spot} */ spot, /** @type {Spot[]} */ neighbors, /** @type {boolean} */ isMean) => {
    const ys = neighbors.length ? neighbors.map((neighbor) => neighbor.y) : [spot.y];
    return isMean ? ys.reduce((a, b) => a + b) / ys.length : Math.min(...ys);
  };
  for (const side of /** @type {const} */ (['before', 'after', 'before', 'after', 'before'])) {
    for (const column of side === 'before' ? columns : columns.toReversed()) {
      const means = new Map(column.map((spot) => [spot, level(spot, spot[side], true)]));
      if (side === 'before' && column.every((spot) => spot.before.length)) column.sort((a, b) => Number(means.get(a)) - Number(means.get(b)));
      place(column, column.map((spot) => level(spot, spot[side].length ? spot[side] : spot.after, isCentered)), gap, isCentered);
    }
  }
  const all = columns.flat(), top = Math.min(...all.map((spot) => spot.y - spot.height / 2));
  all.forEach((spot) => (spot.y = Math.round(spot.y - top)));
  return { spots, edges, columns: columns.length, height: Math.max(...all.map((spot) => spot.y + spot.height / 2)) };
}

/** Puts each object behind all that it reads, and each input just before its first reader. @param {Map<string, string[]>} reads */
function columnsOf(reads) {
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @param {string} name @returns {number} */
  const columnOf = (name) => {
    const column = columns.get(name) ?? 1 + Math.max(-1, ...(reads.get(name) ?? []).map(columnOf));
    columns.set(name, column);
    return column;
  };
  [...reads.keys()].forEach(columnOf);
  for (const [name, inputs] of reads) {
    const readers = inputs.length ? [] : [...reads].filter(([, others]) => others.includes(name));
    if (readers.length) columns.set(name, Math.min(...readers.map(([reader]) => columnOf(reader))) - 1);
  }
  return columns;
}

/** Returns an edge's spots, with one in each column on its way. @param {Spot} from @param {Spot} to */
function connect(from, to) {
  const way = [from];
  for (let column = from.column + 1; column <= to.column; column++) {
    const last = way[way.length - 1], next = column === to.column ? to : { name: null, column, y: 0, height: 0, before: [], after: [] };
    last.after.push(next);
    next.before.push(last);
    way.push(next);
  }
  return way;
}

/** Fills the columns depth first, so that what belongs together stays so. @param {Spot[]} spots */
function inOrder(spots) {
  /** @type {Spot[][]} */
  const columns = [];
  const seen = new Set();
  const visit = (/** @type {Spot} */ spot) => {
    if (seen.has(spot)) return;
    seen.add(spot);
    (columns[spot.column] ??= []).push(spot);
    spot.after.forEach(visit);
    spot.before.filter((input) => input.before.length === 0).forEach(visit);
  };
  spots.filter((spot) => spot.before.length === 0).sort((a, b) => a.column - b.column).forEach(visit);
  return columns;
}

/**
 * Moves a column's spots as near to where they want to be as their order allows. Those that would overlap
 * move as a block: to their mean, or else down.
 * @param {Spot[]} column @param {number[]} wanted @param {number} gap @param {boolean} isCentered
 */
function place(column, wanted, gap, isCentered) {
  const offsets = [0];
  column.slice(1).forEach((spot, i) => offsets.push(offsets[i] + (column[i].height + spot.height) / 2 + gap));
  /** @type {{shift: number, size: number}[]} */
  const blocks = [];
  wanted.forEach((y, i) => {
    let block = { shift: y - offsets[i], size: 1 };
    for (let above = blocks.at(-1); above && above.shift > block.shift; above = blocks.at(-1)) {
      const size = above.size + block.size;
      block = { shift: isCentered ? (above.shift * above.size + block.shift * block.size) / size : above.shift, size };
      blocks.pop();
    }
    blocks.push(block);
  });
  blocks.flatMap(({ shift, size }) => Array(size).fill(shift)).forEach((shift, i) => (column[i].y = shift + offsets[i]));
}
