package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/streamsql/streamsql/sql"
)

// matchHeader returns the column of each name. A column takes the field of its very name or, failing
// that, one that differs in case and the space around it, or else in what stands between its words.
func matchHeader(s *schema, names []string) (columns []int, err *sql.Error) {
	names, columns = distinctNames(names, s), slices.Repeat([]int{none}, len(names))
	taken := make([]bool, len(s.columns))
	for _, spelling := range []func(string) string{strings.Clone, foldedName, looseName} {
		wanted := map[string]int{}
		for _, column := range slices.Backward(s.stored) {
			if name := spelling(s.columns[column].name); !taken[column] && name != "" {
				wanted[name] = column
			}
		}
		for field, name := range names {
			if len(wanted) == 0 || columns[field] != none {
				continue
			}
			if column, ok := wanted[spelling(name)]; ok && taken[column] {
				err = sql.Errorf(sql.BadCopyFileFormat, "the header has column %q twice", s.columns[column].name)
			} else if ok {
				columns[field], taken[column] = column, true
			}
		}
	}
	return columns, err
}

// distinctNames calls a third field without a name column3, and the second of one name name_2.
// With a schema, it gives only the names that are its columns'.
func distinctNames(names []string, s *schema) []string {
	distinct, seen := slices.Clone(names), map[string]int{}
	for i, name := range names {
		seen[name]++
		if isBlank(name) {
			name = placeName(i)
		} else if seen[name] > 1 {
			name = fmt.Sprintf("%s_%d", name, seen[name])
		}
		if name != names[i] && !slices.Contains(names, name) && (s == nil || s.hasLoosely(name)) {
			distinct[i] = name
		}
	}
	return distinct
}

func (s *schema) hasLoosely(name string) bool {
	return slices.ContainsFunc(s.stored, func(column int) bool { return looseName(s.columns[column].name) == looseName(name) })
}

func placeName(field int) string { return fmt.Sprintf("column%d", field+1) }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func foldedName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// looseName is the same for "Order ID", order_id and orderId.
func looseName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isBetweenWords), "")
}

func isBetweenWords(r rune) bool { return unicode.IsSpace(r) || r == '_' || r == '-' || r == '.' }
