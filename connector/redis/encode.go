package redis

import (
	"context"
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// addMessages adds an entry for each message. A tombstone has only its key.
func (w *writer) addMessages(ctx context.Context, messages []message.Message, rejects []connector.Reject) error {
	c := &w.commands
	for _, m := range messages {
		if c.add(w.xadd...); m.Key != nil {
			c.word(keyField)
			c.endWord(append(c.beginWord(), m.Key...))
		}
		if m.Value != nil {
			c.word(w.field)
			c.endWord(append(c.beginWord(), m.Value...))
		} else if m.Key == nil {
			c.word(blankField, "")
		}
	}
	if err := c.check(); err != nil {
		return err
	}
	return w.leaveOut(ctx, rejects...)
}

var errNullKey = sql.Errorf(sql.NullValueNotAllowed, "its key has a NULL, which Redis cannot hold")

// addRows adds the commands for changes, of which a sink with a key has at most one for each.
func (w *writer) addRows(ctx context.Context, b *vector.Batch) error {
	texts := slices.Clone(b.Columns)
	for i, v := range texts {
		if v.Type.Kind.IsNested() {
			texts[i] = v.ToJSON(w.values)
		}
	}
	var rejects []connector.Reject
	for row := range b.Len {
		weight := b.Weight(row)
		switch {
		case slices.ContainsFunc(w.key, func(column int) bool { return texts[column].IsNull(row) }):
			if weight > 0 {
				rejects = append(rejects, connector.Reject{Record: column.RecordOf(b, row, w.fields), Err: errNullKey})
			}
		case w.hashes != "":
			w.replaceHash(texts, row, weight > 0)
		case w.key != nil:
			w.addEntry(texts, row, weight < 0)
		default:
			for ; weight > 0 && w.commands.check() == nil; weight-- { // one row may stand for billions
				w.addEntry(texts, row, false)
			}
		}
	}
	if err := w.commands.check(); err != nil {
		return err
	}
	return w.leaveOut(ctx, rejects...)
}

func (w *writer) addEntry(texts []*vector.Vector, row int, deletes bool) {
	w.commands.add(w.xadd...)
	if added := w.addFields(texts, row, deletes); deletes {
		w.commands.word(deletedField, "true")
	} else if !added {
		w.commands.word(blankField, "")
	}
}

// replaceHash deletes a hash first, for the sake of the fields that have become NULL.
func (w *writer) replaceHash(texts []*vector.Vector, row int, stays bool) {
	c := &w.commands
	c.add("DEL")
	if c.endWord(w.appendKey(c.beginWord(), texts, row)); stays {
		c.add("HSET")
		c.endWord(w.appendKey(c.beginWord(), texts, row))
		w.addFields(texts, row, false)
	}
}

// appendKey puts colons between the key's values. A backslash keeps those apart that have either themselves.
func (w *writer) appendKey(key []byte, texts []*vector.Vector, row int) []byte {
	key = append(key, w.hashes...)
	for i, column := range w.key {
		start := len(key)
		if key = w.appendText(key, texts[column], row); i == len(w.key)-1 {
			break
		}
		for at := start; at < len(key); at++ {
			if key[at] == ':' || key[at] == '\\' {
				key, at = slices.Insert(key, at, '\\'), at+1
			}
		}
		key = append(key, ':')
	}
	return key
}

// addFields adds those that are not NULL, and reports whether there are any.
func (w *writer) addFields(texts []*vector.Vector, row int, onlyKey bool) (added bool) {
	c := &w.commands
	for column, v := range texts {
		if !v.IsNull(row) && (!onlyKey || slices.Contains(w.key, column)) {
			c.word(w.fields[column].Name)
			c.endWord(w.appendText(c.beginWord(), v, row))
			added = true
		}
	}
	return added
}

func (w *writer) appendText(text []byte, v *vector.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case kind == sql.Bytea:
		values := v.Bytes()
		return append(text, values.At(row)...)
	case kind == sql.Boolean:
		return strconv.AppendBool(text, v.Bools()[row])
	case kind.IsTimestamp():
		start := len(text)
		text = v.AppendText(text, row, w.values)
		return append(text[:start], vector.ISOTimestamp(text[start:], kind == sql.TimestampTZ)...)
	}
	return v.AppendText(text, row, w.values)
}
