// The address names a page and an object, and nothing else. No SQL comes from it, since anybody can make a link.

/** @typedef {'pipelines' | 'sql' | 'rejects'} Page */

/** @returns {{page: Page, object: string}} */
export function route() {
  const [, page, object = ''] = location.hash.split('/');
  return { page: page === 'sql' || page === 'rejects' ? page : 'pipelines', object: decoded(object) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {Page} page @param {string} [object] */
export const linkTo = (page, object) => (object ? `#/${page}/${encodeURIComponent(object)}` : `#/${page}`);
