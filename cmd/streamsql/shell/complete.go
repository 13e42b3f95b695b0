package shell

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

var (
	statementWords = strings.Fields(`alter backup begin checkpoint close comment commit copy create deallocate declare
		delete describe drop execute explain fetch flush insert pause prepare release reset resume rollback savepoint
		select set show table truncate update values with`)
	kindWords = strings.Fields(`function schema secret sink stream table user view`)
	// wordsAfter has what follows the words that leave little choice.
	wordsAfter = map[string][]string{
		"create": append(strings.Fields(`materialized or`), kindWords...),
		"alter":  kindWords, "drop": kindWords,
		"show": strings.Fields(`all create functions secrets sinks streams tables users views`),
		"emit": {"changes"}, "group": {"by"}, "order": {"by"}, "partition": {"by"}, "insert": {"into"},
		"delete": {"from"}, "primary": {"key"}, "watermark": {"for", "to"},
	}
	keywords = strings.Fields(`add advance all analyze and array as asc asof between bigint boolean by bytea cascade case
		cast changes column conflict cross date default delete desc distinct do double else emit end except exists false
		filter for from full group having if ilike in inner insert int intersect interval into is join json jsonb key
		lateral left like limit match_recognize metadata not nothing null nulls numeric offset on or order outer over
		partition precision primary qualify real replace returning returns right rows select set smallint stdin stdout
		struct text then time timestamp timestamptz to true union update using uuid values varchar view watermark when
		where window with`)
	// relationLeads are followed by the name of a relation.
	relationLeads = strings.Fields(`copy describe exists from into join pause resume sink stream table truncate update view`)
	// windowFunctions stand in the place of a relation, and take one first.
	windowFunctions = strings.Fields(`cumulate hop session tumble`)
)

// complete is the editor's completer.
func (c *conversation) complete(ctx context.Context, before, after string) (int, []string) {
	load := func() *names { return c.currentNames(ctx) }
	if line := strings.TrimLeft(before, " "); strings.HasPrefix(line, `\`) && !strings.HasPrefix(line, `\copy `) {
		return completeCommand(line, load)
	}
	return completeSQL(c.typed.statement.String()+strings.Replace(before, `\copy `, "copy ", 1), after, load)
}

func completeCommand(line string, load func() *names) (int, []string) {
	name, typed, hasArgument := strings.Cut(line, " ")
	if !hasArgument {
		return len(name), choices{keywords: commandNames()}.starting(name)
	}
	var c choices
	switch typed = strings.TrimLeft(typed, " "); name {
	case `\d`, `\d+`, `\ds`, `\dt`, `\dv`, `\dk`:
		c.names = load().relations(typed)
	case `\df`:
		c.names = load().functions
	case `\x`:
		c.names = []string{"auto", "off", "on"}
	case `\timing`:
		c.names = []string{"off", "on"}
	case `\i`, `\ir`:
		return completePath(typed)
	}
	return len(typed), c.starting(typed)
}

func completePath(typed string) (replaced int, candidates []string) {
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(expandHome(folder + ".")) // what cannot be read has no candidates
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if strings.HasPrefix(name, start) && (start != "" || name[0] != '.') && render.Printable(name) == name {
			candidates = append(candidates, name)
		}
	}
	return len(start), candidates
}

// completeSQL chooses by the word before the one that is being typed.
func completeSQL(before, after string, load func() *names) (int, []string) {
	earlier, open := tokens(before)
	if open.comments > 0 || open.closer != "" && open.closer != `"` {
		return 0, nil
	}
	start := len(before)
	for n := len(earlier) - 1; n >= 0 && earlier[n].end() == start && isPartOfName(earlier[n]); n-- {
		start, earlier = earlier[n].start, earlier[:n]
	}
	for i, t := range slices.Backward(earlier) {
		if t.is(";") {
			earlier = earlier[i+1:]
			break
		}
	}
	typed := before[start:]
	if len(earlier) == 0 {
		return len(typed), choices{keywords: statementWords}.starting(typed)
	}
	back := func(n int) string { return strings.ToLower(earlier[max(0, len(earlier)-n)].text) }
	later, _ := tokens(after)
	var c choices
	switch previous := back(1); {
	case previous == "create" && back(2) == "show":
		c = choices{keywords: kindWords, names: load().relations(typed)}
	case wordsAfter[previous] != nil:
		c.keywords = wordsAfter[previous]
	case slices.Contains(relationLeads, previous), previous == "(" && slices.Contains(windowFunctions, back(2)):
		c.names = load().relations(typed)
		switch reads := previous == "from" || previous == "join"; {
		case reads && typed != "":
			c.functions = windowFunctions
		case !reads && typed != "" && len(c.starting(typed)) == 0:
			c.keywords = keywords
		}
	case strings.Contains(typed, "."):
		dot := strings.LastIndex(typed, ".")
		c.names = load().columnsOf(slices.Concat(earlier, later), foldCase(typed[:dot]))
		typed = typed[dot+1:]
	default:
		if c.names = load().columnsOf(slices.Concat(earlier, later), ""); typed != "" {
			c.keywords, c.functions = keywords, load().functions
		}
		// After a value only a keyword can stand, and after SELECT it is seldom one that is meant.
		if last := earlier[len(earlier)-1]; last.kind != symbol && !slices.Contains(keywords, previous) || last.is(")") || last.is("*") {
			if words := (choices{keywords: c.keywords}); len(words.starting(typed)) > 0 {
				c = words
			}
		}
	}
	return len(typed), c.starting(typed)
}

func isPartOfName(t token) bool { return t.kind == word || t.text[0] == '"' || t.is(".") }

// relations keeps what is built in, and what is in a schema, out of sight until it is asked for.
func (n *names) relations(typed string) (relations []string) {
	typed = foldCase(typed)
	for name := range n.columns {
		switch schema, _, qualified := strings.Cut(name, "."); {
		case qualified && !strings.Contains(typed, "."):
			if typed != "" && schema != "public" && (!slices.Contains(systemSchemas, schema) || len(typed) > 2) {
				relations = append(relations, schema+".")
			}
		case !strings.HasPrefix(name, "pg_") || strings.HasPrefix(typed, "pg"):
			relations = append(relations, name)
		}
	}
	return relations
}

// columnsOf returns the columns of the relations that a statement names, or of the one with a
// name or alias. Before it names any, it returns those of all that are not built in.
func (n *names) columnsOf(statement []token, qualifier string) (columns []string) {
	for i, t := range statement {
		name := t.text
		if t.kind == word {
			name = foldCase(name)
		}
		alias := slices.DeleteFunc(slices.Clone(statement[i+1:min(i+3, len(statement))]), func(t token) bool { return t.is("as") })
		if qualifier != "" && name != qualifier && (len(alias) == 0 || !alias[0].is(qualifier)) {
			continue
		}
		if i > 1 && statement[i-1].is(".") {
			name = foldCase(statement[i-2].text) + "." + name
		}
		columns = append(columns, n.columns[name]...)
	}
	if len(columns) > 0 {
		return columns
	}
	for name := range maps.Keys(n.columns) {
		if !strings.Contains(name, ".") && !strings.HasPrefix(name, "pg_") {
			columns = append(columns, n.columns[name]...)
		}
	}
	return columns
}

// choices is what may stand at the cursor.
type choices struct{ keywords, names, functions []string }

// starting returns the choices that start as typed, in order. All but a lone name keep the
// case that was typed, because the editor puts their common start in its place.
func (c choices) starting(typed string) []string {
	folded := typed
	if !strings.Contains(typed, `"`) {
		folded = foldCase(typed)
	}
	found := map[string]string{}
	for _, group := range []struct {
		choices []string
		suffix  string
	}{{c.functions, "("}, {c.keywords, " "}, {c.names, ""}} {
		for _, choice := range group.choices {
			if strings.HasPrefix(choice, folded) {
				found[choice] = group.suffix
			}
		}
	}
	var candidates []string
	for _, choice := range slices.Sorted(maps.Keys(found)) {
		suffix, rest := found[choice], choice[len(typed):]
		if typed != folded && typed == strings.ToUpper(typed) && suffix != "" || typed == "" && suffix == " " {
			rest = strings.ToUpper(rest)
		}
		switch {
		case len(found) > 1:
			candidates = append(candidates, typed+rest)
		case suffix == "":
			return []string{choice}
		default:
			return []string{typed + rest + suffix}
		}
	}
	return candidates
}
