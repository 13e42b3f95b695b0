package function

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var catalogTables = []definition{
	define("pg_get_keywords", "The reserved words, as `word`, `catcode`, `barelabel`, `catdesc` and `baredesc`.", bound("-> record", bindKeywords)),
	define("pg_options_to_table", "Splits each `name=value` into `option_name` and `option_value`.", bound("text[] -> record", bindOptions)),
	define("pg_partition_ancestors", "No rows: no table has partitions.", bound("regclass -> regclass", expanding(noRows))),
	define("pg_partition_tree", "The same, as `relid`, `parentrelid`, `isleaf` and `level`.", bound("regclass -> record", bindPartitionTree)),
	define("pg_available_extensions", "No rows: there are no extensions.", bound("-> record", bindExtensions)),
}

func noRows(c *Call) Expansion { return listed(vector.Nulls(c.Result, 0), make([]int64, c.Len+1)) }

func bindExtensions(b *binding) error {
	b.Expand, b.Result = noRows, sql.StructOf([]sql.StructField{
		{Name: "name", Type: sql.Identifier.Type()}, {Name: "default_version", Type: sql.Text.Type()}, {Name: "comment", Type: sql.Text.Type()},
	})
	return nil
}

func bindPartitionTree(b *binding) error {
	b.Expand, b.Result = noRows, sql.StructOf([]sql.StructField{
		{Name: "relid", Type: sql.RegClass.Type()}, {Name: "parentrelid", Type: sql.RegClass.Type()},
		{Name: "isleaf", Type: sql.Boolean.Type()}, {Name: "level", Type: sql.Int.Type()},
	})
	return nil
}

func bindKeywords(b *binding) error {
	text := sql.Text.Type()
	b.Result = sql.StructOf([]sql.StructField{
		{Name: "word", Type: text}, {Name: "catcode", Type: sql.InternalChar.Type()}, {Name: "barelabel", Type: sql.Boolean.Type()},
		{Name: "catdesc", Type: text}, {Name: "baredesc", Type: text},
	})
	words := sql.ReservedWords()
	rows := vector.NewBuilder(b.Result, len(words))
	for _, word := range words {
		if err := rows.AppendValue([]any{word, "R", false, "reserved", "requires AS"}, nil); err != nil {
			return err
		}
	}
	all := rows.Finish()
	b.Expand = func(c *Call) Expansion {
		return Expansion{vector.Filled(c.Len, int64(len(words))), func(_ []int32, places []int64) *vector.Vector {
			wanted := make([]int32, len(places))
			for i, place := range places {
				wanted[i] = int32(place)
			}
			return all.Take(wanted)
		}}
	}
	return nil
}

func bindOptions(b *binding) error {
	text := sql.Text.Type()
	b.Result = sql.StructOf([]sql.StructField{{Name: "option_name", Type: text}, {Name: "option_value", Type: text}})
	b.Expand = func(c *Call) Expansion {
		elements, offsets := c.Args[0].Elements()
		options, n := elements.Bytes(), elements.Len()
		names, values := vector.NewBuilder(text, n), vector.NewBuilder(text, n)
		for i := range n {
			name, value, hasValue := bytes.Cut(options.At(i), []byte("="))
			if names.Bytes.Append(name); hasValue {
				values.Bytes.Append(value)
			} else {
				values.AppendNull()
			}
		}
		return listed(vector.StructOf(c.Result, []*vector.Vector{names.Finish(), values.Finish()}, n, nil), offsets)
	}
	return nil
}
