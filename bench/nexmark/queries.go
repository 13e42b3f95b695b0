//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	//go:embed queries.sql
	queriesFile string
	//go:embed schema.sql
	schemaFile string
)

// query is one of queries.sql, whose first lines explain the fields.
type query struct {
	name, sql    string
	compare, key []string
	weight       string
	onFlink      bool
}

var (
	commentLine = regexp.MustCompile(`(?m)^--.*\n`)
	// windowCall captures the function, its table, the time, the slide if there is one, and the size or gap.
	windowCall  = regexp.MustCompile(`(TUMBLE|HOP|SESSION)\((\w+), (\w+|proctime\(\)), (?:(INTERVAL '[^']+'), )?(INTERVAL '[^']+')\)`)
	createTable = regexp.MustCompile(`(?s)CREATE \w+ (\w+) \((.*?)\n\) WITH`)
)

func allQueries() (queries []query) {
	for _, block := range strings.Split(queriesFile, "\n\n")[1:] {
		note := func(name string) string {
			_, rest, _ := strings.Cut(block, "-- "+name+": ")
			value, _, _ := strings.Cut(rest, "\n")
			return value
		}
		queries = append(queries, query{
			name: strings.Fields(block)[1], sql: strings.TrimRight(commentLine.ReplaceAllString(block, ""), ";\n"),
			compare: splitList(note("compare")), key: splitList(note("key")), weight: note("weight"), onFlink: note("flink") != "no",
		})
	}
	return queries
}

func splitList(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// chooseQueries returns those in a list of names, or all for an empty one.
func chooseQueries(names string) (chosen []query, _ error) {
	all := allQueries()
	for _, name := range splitList(names) {
		i := slices.IndexFunc(all, func(q query) bool { return q.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no query %q", name)
		}
		chosen = append(chosen, all[i])
	}
	if chosen == nil {
		return all, nil
	}
	return chosen, nil
}

// queriesThat returns those of the chosen queries that pass a test.
func (s *suite) queriesThat(pass func(query) bool) []query {
	return slices.DeleteFunc(slices.Clone(s.queries), func(q query) bool { return !pass(q) })
}

func (q query) isWindowed() bool { return windowCall.MatchString(q.sql) }

func (q query) hasState() bool { return regexp.MustCompile(`GROUP BY|JOIN|OVER`).MatchString(q.sql) }

// schema declares the files in a folder to streamsql.
func schema(folder string) string {
	return strings.ReplaceAll(commentLine.ReplaceAllString(schemaFile, ""), "$DATA", escape(folder))
}

// escape is for text between single quotes.
func escape(text string) string { return strings.ReplaceAll(text, "'", "''") }

// tables returns what schema.sql has in the parentheses after each table's name.
func tables() map[string]string {
	columns := map[string]string{}
	for _, match := range createTable.FindAllStringSubmatch(schemaFile, -1) {
		columns[match[1]] = match[2]
	}
	return columns
}

// rewrite replaces each match of a pattern, given with its groups.
func rewrite(sql string, pattern *regexp.Regexp, replace func(groups []string) string) string {
	return pattern.ReplaceAllStringFunc(sql, func(match string) string { return replace(pattern.FindStringSubmatch(match)) })
}
