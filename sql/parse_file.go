package sql

import (
	"path"
	"path/filepath"
	"strings"
)

// File is 'Path' [WITH (Options)] where a relation's name could stand.
type File struct {
	Pos
	Path    string
	Options []Option
}

// Table returns the file as an item of FROM. Its name is the file's, without folders and extensions.
func (f *File) Table() *Table {
	name, _, _ := strings.Cut(path.Base(filepath.ToSlash(f.Path)), ".")
	return &Table{Name: Name{Pos: f.Pos, Name: FoldCase(name)}, File: f}
}

// NeedsStream returns the error of a file in a query that outlasts its statement.
func (f *File) NeedsStream() *Error {
	return Unsupported(f.Pos, "a file's name in a continuous query or a definition").
		WithHint("Name it first: CREATE STREAM name WITH (connector = 'file', path = %s).", QuoteLiteral(f.Path))
}

// file returns nil unless a string comes next.
func (c *cursor) file() *File {
	if c.peek(0).kind != stringToken {
		return nil
	}
	f := &File{Pos: c.pos(), Path: c.next().text}
	if c.at("with", "(") {
		f.Options = c.options()
	}
	return f
}
