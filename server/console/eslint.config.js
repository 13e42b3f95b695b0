module.exports = [
  require('@eslint/js').configs.recommended,
  {
    rules: {
      'no-undef': 'off', // TypeScript knows the browser's names
      eqeqeq: 'error',
      'prefer-const': 'error',
      // The page's policy refuses these too, but only once they run.
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }))],
    },
  },
];
