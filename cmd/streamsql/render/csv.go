package render

import "bytes"

// csvEncoder writes as PostgreSQL's COPY does: NULL is nothing, and an empty string
// is "".
type csvEncoder struct{ immediate }

func csvHeader(columns []Column) []byte {
	names := make([][]byte, len(columns))
	for i, c := range columns {
		names[i] = []byte(c.Name)
	}
	return csvEncoder{}.row(nil, names)
}

func (csvEncoder) row(dst []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if cell != nil {
			dst = appendCSVField(dst, cell)
		}
	}
	return append(dst, '\n')
}

func appendCSVField(dst, field []byte) []byte {
	if len(field) > 0 && !bytes.ContainsAny(field, ",\"\r\n") {
		return append(dst, field...)
	}
	dst = append(dst, '"')
	for _, c := range field {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
