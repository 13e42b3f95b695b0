package function

var sizeFunctions = []definition{
	define("pg_table_size, pg_total_relation_size", "The bytes that a relation takes in memory and on disk, as in `streamsql.storage`.",
		bound("regclass -> bigint", measuring(relationSize))),
	define("pg_relation_size", "The same.", bound("regclass, text? -> bigint", measuring(relationSize))),
	define("pg_indexes_size", "0: a table is stored in the order of its key, and needs no index beside it.",
		asking("regclass -> bigint", func(catalog Catalog, a arguments) (any, error) { return relationSize(catalog, nil, a) })),
	define("pg_database_size, pg_tablespace_size", "The sum for all relations.",
		bound("name -> bigint", measuring(totalSize)), bound("oid -> bigint", measuring(totalSize))),
}

func measuring(f func(Catalog, map[uint32]int64, arguments) (any, error)) binder {
	return func(b *binding) error {
		catalog, err := b.catalog()
		if err != nil {
			return err
		}
		sizes, err := catalog.Sizes()
		if err != nil {
			return err
		}
		return b.ask(func(catalog Catalog, a arguments) (any, error) { return f(catalog, sizes, a) })
	}
}

func relationSize(catalog Catalog, sizes map[uint32]int64, a arguments) (any, error) {
	_, exists := catalog.IsVisible("regclass", a.oid())
	return ifFound(sizes[a.oid()], exists)
}

func totalSize(_ Catalog, sizes map[uint32]int64, _ arguments) (any, error) {
	var total int64
	for _, size := range sizes {
		total += size
	}
	return total, nil
}
