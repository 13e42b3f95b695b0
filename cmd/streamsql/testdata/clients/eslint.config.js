module.exports = [
  require('@eslint/js').configs.recommended,
  { languageOptions: { sourceType: 'commonjs', globals: { Buffer: 'readonly', process: 'readonly' } } },
  // These also have code for the browser, and TypeScript knows the names of both.
  { files: ['console/*.js'], rules: { 'no-undef': 'off' } },
];
