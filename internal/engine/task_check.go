package engine

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var errUnfitRequest = sql.Errorf(sql.ProtocolViolation, "another node has made a request that does not fit the catalog")

// check refuses a request that no front would make, before any of it reaches the pipeline.
func (a *answering) check() error {
	fits := a.Revision >= 0 && a.Role <= sql.AdminRole
	// An object that has just been dropped is for the errand to tell of.
	holds := func(id uint64, test func(*object) bool) {
		o, err := a.objectOf(id)
		fits = fits && (err != nil || test(o))
	}
	switch a.Errand {
	case toRead:
		for _, scan := range a.Scans {
			holds(scan.Object, func(o *object) bool { return o.Store != nil && scan.fits(o.Types(), o.Key) })
		}
	case toFollow:
		if len(a.Scans) != 1 {
			return errUnfitRequest
		} else if scan := a.Scans[0]; scan.Object == 0 {
			fits = fits && scan.fits(systemRelation(systemSchema, "rejects").Types(), nil)
		} else {
			holds(scan.Object, func(o *object) bool { return (o.Store != nil || o.Source != nil) && scan.fits(o.Types(), o.Key) })
		}
	case toCommit:
		fits = fits && len(a.Writes) > 0
		for i, w := range a.Writes {
			isRepeated := slices.ContainsFunc(a.Writes[:i], func(other remoteWrite) bool { return other.Object == w.Object })
			holds(w.Object, func(o *object) bool { return o.Store != nil && o.Flow == nil && !isRepeated })
		}
	case toRecall:
		for _, id := range a.Objects {
			holds(id, func(o *object) bool { return o.Store != nil && a.Token != nil })
		}
	case toLoad:
		for _, id := range a.Objects {
			holds(id, func(o *object) bool { return o.loader != nil })
		}
	}
	if !fits {
		return errUnfitRequest
	}
	return nil
}

// fits reports whether a scan can be of a relation with some columns and a key among those.
func (s remoteScan) fits(types []sql.Type, key []int) bool {
	lacks, keyTypes := func(column int) bool { return column < 0 || column >= len(types) }, vector.Pick(types, key)
	return !slices.ContainsFunc(s.Columns, lacks) &&
		!slices.ContainsFunc(s.Keys, func(k []byte) bool { return len(key) == 0 || !vector.IsKey(k, keyTypes) }) &&
		!slices.ContainsFunc(s.Ranges, func(r remoteRange) bool {
			return lacks(r.Column) || r.Only != nil && !vector.IsKey(r.Only, types[r.Column:][:1])
		})
}
