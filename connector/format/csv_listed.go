package format

import "sync"

var markLists = sync.Pool{New: func() any { return new(markList) }}

// listedRecords is the fast path of the CSV scanner, where there are vector instructions. It adds
// rows for the well-formed records from i on, and returns the offset of the first that it leaves.
func (d *csvDialect) listedRecords(t *table, l *markList, i int, slots []int) int {
	if !l.seek(i) {
		l.open(i, len(t.data))
	}
	for data := t.data[l.base:][:l.limit]; ; {
		row := t.addRow(l.base + l.at)
		passed := d.listedRecord(data, l, slots, row)
		if passed > 0 && passed <= l.listed {
			l.at, l.passed = int(l.list[passed-1])+1, passed
			continue
		}
		t.dropRow()
		if i = l.base + l.at; passed == failed || !l.canMove(len(t.data)) {
			return i
		}
		l.open(i, len(t.data))
		data = t.data[l.base:][:l.limit]
	}
}

// listedRecord is record for the next in a window with the given text. It returns the number of marks
// that are passed then, which is more than are listed if the window is too short, or failed.
func (d *csvDialect) listedRecord(data []byte, l *markList, slots []int, row []cell) int {
	list, k, start, base := l.list[:l.listed], l.passed, l.at, l.base
	quote := -1
	if d.quoting {
		quote = int(d.quote)
	}
	for field, slot := range slots {
		if uint(k) >= uint(len(list)) {
			return len(list) + 1
		}
		end, last := int(list[k]), field == len(slots)-1
		if int(data[start]) == quote {
			stop, kind := d.closingQuote(data, start)
			for ; end <= stop; end = int(list[k]) {
				if k++; k == len(list) {
					return k + 1
				}
			}
			if end != stop+1 && (!last || end != stop+2 || data[stop+1] != '\r') {
				return failed
			}
			if slot != none {
				row[slot] = cell{start: int32(base + start + 1), end: int32(base + stop), kind: kind}
			}
		} else if slot != none {
			stop := end
			for last && stop > start && data[stop-1] == '\r' {
				stop--
			}
			if stop-start != len(d.null) || string(data[start:stop]) != d.null {
				row[slot] = cell{start: int32(base + start), end: int32(base + stop), kind: fieldCell}
			}
		}
		if (data[end] == '\n') != last {
			return failed
		}
		k, start = k+1, end+1
	}
	return k
}
