package operator

// deal divides a step's rows among the workers. Rows that are too few for all of them go
// to the run of workers that has had least, so that they even out over the steps.
type deal struct {
	rows, workers int
	// The parts go to the workers from first on, around the end and on from 0.
	first, parts int
}

func newDeal(had []Counters, rows, vectorRows int) deal {
	d, total := deal{rows: rows, workers: len(had)}, int64(rows)
	for id := range had {
		total += had[id].RowsIn
	}
	// Whole vectors are cheapest. Until there have been enough of them to even out, a part is
	// an eighth of what each worker has had.
	const smallest = 32
	size := min(vectorRows, max(smallest, int(total/int64(8*d.workers))))
	d.parts = min(d.workers, (rows+size-1)/size)
	var run, least int64 // compared with the run from 0
	for id := range d.workers - 1 {
		if run += had[(id+d.parts)%d.workers].RowsIn - had[id].RowsIn; run < least {
			d.first, least = id+1, run
		}
	}
	return d
}

// part returns a worker's range of the rows. The ranges are in the order of the workers.
func (d deal) part(worker int) (from, to int) {
	wrapped, nth := max(0, d.first+d.parts-d.workers), worker
	if worker >= wrapped {
		if nth = worker - d.first + wrapped; worker < d.first || nth >= d.parts {
			return 0, 0
		}
	}
	return nth * d.rows / d.parts, (nth + 1) * d.rows / d.parts
}
