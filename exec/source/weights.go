package source

import (
	"errors"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/connector"
)

// The records of a table with a key have the weights of connector.Records. They are not yet
// changes: a delete has only its key, and an upsert does not say what it replaces.

// checkWeights returns the weights that a connector has given some records, or nil if all are 1.
func (f *Feed) checkWeights(weights []int64, records int) ([]int64, error) {
	if weights == nil {
		return nil, nil
	}
	isBad := func(w int64) bool { return (w < -1 || w > 1) && (w != connector.Truncate || !f.isTransactional) }
	if len(weights) != records || slices.ContainsFunc(weights, isBad) {
		return nil, fmt.Errorf("the connector did not give each of %d records a weight of 1, 0 or -1", records)
	}
	if !slices.ContainsFunc(weights, func(w int64) bool { return w != 1 }) {
		return nil, nil
	}
	if len(f.source.Key) == 0 {
		return nil, errors.New("the connector gave records that add no row, which only a table with a primary key can take")
	}
	return weights, nil
}

// excuse drops the faults in columns that their records have no use for.
func (c *completer) excuse(faults []fault, weights []int64) []fault {
	if weights == nil {
		return faults
	}
	return slices.DeleteFunc(faults, func(f fault) bool {
		needed := weights[f.row] > 0 || weights[f.row] == -1 && slices.Contains(c.Key, f.column)
		return !needed && f.column != connector.WholeRecord
	})
}
