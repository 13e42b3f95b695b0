package sql

import "strings"

// QuoteIdent returns name as SQL text, in double quotes only if it needs them.
func QuoteIdent(name string) string {
	if isPlainName(name) && !reserved[name] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteLiteral returns text as a SQL string constant.
func QuoteLiteral(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// isPlainName reports whether name comes through case folding unchanged.
func isPlainName(name string) bool {
	for i, c := range []byte(name) {
		if c != '_' && (c < 'a' || c > 'z') && (i == 0 || !isDigit(c)) {
			return false
		}
	}
	return name != ""
}
