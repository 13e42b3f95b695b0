package shell

import "strings"

// item is a statement, or a command that starts with a backslash.
type item struct {
	text        string
	linesBefore int
}

func (i item) isCommand() bool { return strings.HasPrefix(i.text, `\`) }

// splitter cuts lines into items. A statement ends at a semicolon outside quotes, comments
// and brackets. A command takes the rest of its line, and leaves an unfinished statement be.
type splitter struct {
	scanner
	// unread is what next has yet to look at.
	unread    string
	statement strings.Builder
	// lines counts those that were read, and linesBefore those before the statement.
	lines, linesBefore int
}

// bareCommands need no backslash at the start of a statement.
var bareCommands = map[string]string{"exit": `\q`, "quit": `\q`, "help": `\?`}

// feed takes whole lines, once next has returned false.
func (s *splitter) feed(lines string) {
	if s.unread = lines; !s.unfinished() {
		if command, ok := bareCommands[strings.ToLower(strings.Trim(lines, "; \t\r\n"))]; ok {
			s.unread = command + "\n"
		}
	}
}

// next returns the next item that is complete.
func (s *splitter) next() (item, bool) {
	for s.unread != "" {
		if !s.unfinished() {
			s.linesBefore = s.lines
		}
		text, kind := s.scanner.next(s.unread)
		if kind == symbol && text == `\` {
			text = takeWhile(s.unread, func(c byte) bool { return c != '\n' })
			s.unread = s.unread[len(text):]
			return item{strings.TrimSpace(text), s.lines}, true
		}
		ends := kind == symbol && text == ";" && s.brackets == 0
		if s.statement.Len() > 0 || kind != blank && !ends {
			s.statement.WriteString(text)
		}
		s.unread, s.lines = s.unread[len(text):], s.lines+strings.Count(text, "\n")
		if ends && s.statement.Len() > 0 {
			return s.take()
		}
	}
	return item{}, false
}

func (s *splitter) unfinished() bool { return s.statement.Len() > 0 || s.comments > 0 }

// take returns the statement so far, finished or not, and starts another.
func (s *splitter) take() (item, bool) {
	text := strings.TrimRight(s.statement.String(), " \t\r\n")
	if text == "" && s.comments > 0 {
		text = "/*" // for the server to refuse: it has swallowed the rest of a script
	}
	s.statement.Reset()
	s.scanner = scanner{}
	return item{text, s.linesBefore}, text != ""
}

// mark returns the character with which a prompt shows what is open.
func (s *splitter) mark() string {
	switch {
	case s.closer != "":
		return s.closer[:1]
	case s.comments > 0:
		return "*"
	case s.brackets > 0:
		return "("
	case s.unfinished():
		return "-"
	}
	return "="
}
