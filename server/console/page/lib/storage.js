/**
 * A text that a browser keeps for the tab or for good. One that refuses to still has it until a reload.
 * @param {'sessionStorage' | 'localStorage'} place @param {string} name
 */
export function stored(place, name) {
  const key = `streamsql.${name}`;
  /** @type {string | null} */
  let unsaved = null;
  return {
    get() {
      try {
        return unsaved ?? window[place].getItem(key) ?? '';
      } catch {
        return '';
      }
    },
    /** @param {string} text */
    set(text) {
      try {
        if (text) window[place].setItem(key, text);
        else window[place].removeItem(key);
        unsaved = null;
      } catch {
        unsaved = text;
      }
    },
  };
}
