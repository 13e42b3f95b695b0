package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// command is something that starts with a backslash.
type command struct {
	name, arguments, help string
	run                   func(s *shell, ctx context.Context, from *source, arguments string) error
}

// commands lists them in the order of the help.
func commands() []command {
	return []command{
		{`\d`, "[NAME]", "list streams, tables, views and sinks, or describe one", (*shell).describe},
		{`\ds`, "[PATTERN]", "list streams", listObjects("stream")},
		{`\dt`, "[PATTERN]", "list tables", listObjects("table")},
		{`\dv`, "[PATTERN]", "list views", listObjects("view")},
		{`\dk`, "[PATTERN]", "list sinks", listObjects("sink")},
		{`\df`, "[PATTERN]", "list functions", list("SHOW FUNCTIONS", "name", "parameters", "result")},
		{`\dn`, "[PATTERN]", "list schemas", list(schemasQuery, "name")},
		{`\du`, "[PATTERN]", "list users", list("SHOW USERS", "name", "role")},
		{`\l`, "", "list databases", list("SELECT datname FROM pg_catalog.pg_database ORDER BY 1", "name")},
		{`\i`, "FILE", "run a file", include(false)},
		{`\ir`, "FILE", "run a file that is beside the one being run", include(true)},
		{`\copy`, "...", "COPY from or to a file on this machine", (*shell).copyCommand},
		{`\g`, "", "run the statement so far, as a semicolon does", (*shell).runUnfinished},
		{`\x`, "[on|off|auto]", "give each value a line of its own", (*shell).setExpanded},
		{`\pset`, "null TEXT", "show NULL as TEXT in tables", (*shell).setNull},
		{`\timing`, "[on|off]", "tell how long each statement takes", (*shell).setTiming},
		{`\?`, "", "show this help", (*shell).help},
		{`\q`, "", "leave, as exit, quit and Ctrl-D do", func(*shell, context.Context, *source, string) error { return errQuit }},
	}
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// parseCommand forgives a semicolon at the end, and psql's + for more detail.
func parseCommand(text string) (name, arguments string) {
	text = strings.TrimRight(text, "; \t")
	name = takeWhile(text, func(c byte) bool { return !isSpace(c) && c != '(' })
	return strings.TrimSuffix(name, "+"), strings.TrimSpace(text[len(name):])
}

func (s *shell) command(ctx context.Context, from *source, text string) error {
	name, arguments := parseCommand(text)
	i := slices.Index(commandNames(), name)
	if i < 0 {
		return sql.Errorf("", "there is no command %s", name).WithHint(`\? lists the commands.`)
	}
	c := commands()[i]
	if c.arguments == "" && arguments != "" {
		return fmt.Errorf("%s takes no arguments", name)
	}
	return c.run(s, ctx, from, arguments)
}

// inOwnText drops the position of an error in SQL that the shell has written.
func inOwnText(err error) error {
	if e, ok := errors.AsType[*sql.Error](err); ok {
		return e.At(0)
	}
	return err
}

func (s *shell) help(context.Context, *source, string) error {
	var text strings.Builder
	text.WriteString("A statement ends with a semicolon. Add EMIT CHANGES to a query to watch it.\n" +
		"Ctrl-C ends a query, Tab completes, and Ctrl-R searches the history.\n\n")
	for _, c := range commands() {
		fmt.Fprintf(&text, "  %-18s %s\n", c.name+" "+c.arguments, c.help)
	}
	_, err := fmt.Fprintln(s.Out, text.String())
	return err
}

type expansion string

const (
	expandNever  expansion = "off"
	expandAlways expansion = "on"
	expandWide   expansion = "auto"
)

func (s *shell) setExpanded(_ context.Context, _ *source, setting string) error {
	switch e := expansion(strings.ToLower(setting)); {
	case e == expandNever, e == expandAlways, e == expandWide:
		s.expanded = e
	case e != "":
		return fmt.Errorf(`\x takes on, off or auto, not %q`, setting)
	case s.expanded == expandAlways, s.expanded == expandWide:
		s.expanded = expandNever
	default:
		s.expanded = expandAlways
	}
	s.confirm(fmt.Sprintf("Expanded display is %s.", s.expanded))
	return nil
}

func (s *shell) setTiming(_ context.Context, _ *source, setting string) error {
	switch setting = strings.ToLower(setting); setting {
	case "":
		s.timing = !s.timing
	case "on", "off":
		s.timing = setting == "on"
	default:
		return fmt.Errorf(`\timing takes on or off, not %q`, setting)
	}
	if s.timing {
		s.confirm("Timing is on.")
	} else {
		s.confirm("Timing is off.")
	}
	return nil
}

func (s *shell) setNull(_ context.Context, _ *source, arguments string) error {
	option, text, _ := strings.Cut(arguments, " ")
	if option != "null" {
		return errors.New(`\pset takes null and a text`)
	}
	s.null = unquoted(strings.TrimSpace(text))
	s.confirm(fmt.Sprintf("Null display is %q.", s.null))
	return nil
}

// deepestInclude ends a file that includes itself.
const deepestInclude = 16

// include returns \i or \ir. A relative path starts at the including file's folder for \ir,
// and for \i if the working folder has no such file.
func include(beside bool) func(*shell, context.Context, *source, string) error {
	return func(s *shell, ctx context.Context, from *source, path string) error {
		if path = expandHome(unquoted(path)); path == "" {
			return errors.New(`\i takes the name of a file`)
		}
		if from.depth == deepestInclude {
			return fmt.Errorf("files include each other more than %d deep", deepestInclude)
		}
		if _, err := os.Stat(path); !filepath.IsAbs(path) && (beside || errors.Is(err, fs.ErrNotExist)) {
			path = filepath.Join(from.folder, path)
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		return s.runScript(ctx, &source{lineReader: &plainReader{in: f}, name: path, folder: filepath.Dir(path), depth: from.depth + 1})
	}
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}
