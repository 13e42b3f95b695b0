package source

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// Changes compares the source as it is now with its latest reading. It returns the name
// of a partition that has lost records since, and of one that has more. Either is empty
// if there is none, or if the connector cannot say.
func (s *Source) Changes(ctx context.Context) (lost, added string) {
	read := s.Partitions()
	if !s.Bounded || s.Transient() || s.IsLog() || len(read) == 0 {
		return "", ""
	}
	now, known := listPartitions(ctx, s.setup.Load().connector)
	if !known {
		return "", ""
	}
	sizes := map[string]int64{}
	for _, p := range now {
		sizes[p.Name] = p.Size
	}
	for _, p := range read {
		size, found := sizes[p.Name]
		if p.Records > 0 && (!found || size < p.Size) {
			lost = p.Name
		}
		if size <= p.Size {
			delete(sizes, p.Name)
		}
	}
	if i := slices.IndexFunc(now, func(p connector.Partition) bool { return sizes[p.Name] > 0 }); i >= 0 {
		added = now[i].Name
	}
	return lost, added
}

// listPartitions returns all partitions, which are none if the source cannot be opened.
func listPartitions(ctx context.Context, c connector.Source) (partitions []connector.Partition, known bool) {
	err := sql.Guard(func() error {
		reader, err := c.Open(ctx, connector.Reading{})
		if err != nil {
			return err
		}
		defer reader.Close()
		fixed, ok := reader.(connector.FixedPartitions)
		partitions, known = reader.Partitions(), ok && fixed.FixedPartitions()
		return nil
	})
	return partitions, known || err != nil
}
