package sql

import "strings"

// longestSuggestion keeps the quadratic distance away from huge names.
const longestSuggestion = 128

// Nearest returns the candidate that name most likely misspells, or "". Ties go
// to the first in alphabetical order.
func Nearest(name string, candidates []string) string {
	if len(name) > longestSuggestion {
		return ""
	}
	typed := []rune(strings.ToLower(name))
	best, least := "", max(1, len(typed)/3)+1
	for _, c := range candidates {
		if c == name || len(c) > longestSuggestion {
			continue
		}
		d := editDistance(typed, []rune(strings.ToLower(c)))
		if d < len(typed) && (d < least || d == least && c < best) {
			best, least = c, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, substitutions and swaps of
// neighbours.
func editDistance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			substitute := old[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
