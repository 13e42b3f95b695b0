package format

import (
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// declined stands for a cell that shortIntegers leaves to appendCell.
const declined = math.MinInt64

// integers converts a column of numbers from least to most, which count the given unit.
func (c *converter) integers(b *vector.Builder, slot int, least, most, unit int64) {
	out, width := b.Ints[:c.rows()], len(c.columns)
	done, all := 0, true
	if vectors != portable && len(out) > 0 && len(c.data) >= 2*wordSize {
		done = len(out) &^ 3
		all = integerVectors(out[:done], c.data, c.cells[slot:], width, least, most)
	}
	if done < len(out) {
		all = shortIntegers(out[done:], c.data, c.cells[done*width+slot:], width, least, most) && all
	}
	if !all || unit != 1 {
		for row, n := range out {
			if out[row] = n * unit; n == declined {
				b.Ints = out[:row]
				c.appendCell(b, row, slot)
			}
		}
	}
	b.Ints = out
}

// shortIntegers converts every width-th cell that is an optional minus and at most 16 digits,
// from least to most. It may decline any, and reports whether it took all.
func shortIntegers(out []int64, data []byte, cells []cell, width int, least, most int64) (all bool) {
	all = true
	for row := range out {
		start, end, sign := int(cells[row*width].start), int(cells[row*width].end), int64(1)
		var n uint64
		var ok bool
		if start < end && end+wordSize <= len(data) {
			if data[start] == '-' {
				start, sign = start+1, -1
			}
			if size := end - start; uint(size-1) < wordSize {
				n, ok = leadingDigits(wordAt(data, start), size)
			} else if uint(size-1) < 2*wordSize {
				high, highOK := leadingDigits(wordAt(data, start), size-wordSize)
				low, lowOK := leadingDigits(wordAt(data, end-wordSize), wordSize)
				n, ok = high*1e8+low, highOK && lowOK
			}
		}
		if out[row] = sign * int64(n); !ok || out[row] < least || out[row] > most {
			out[row], all = declined, false
		}
	}
	return all
}

// plainDigits is the most that a plainNumber has. So many fit an int64.
const plainDigits = 18

var powersOfTen = func() (powers [plainDigits + 1]int64) {
	for i := range powers {
		powers[i] = int64(math.Pow10(i))
	}
	return powers
}()

// plainNumber reads a cell that is an optional minus, digits, and maybe a point and more. It
// returns all digits as one number, and how many follow the point.
func plainNumber(data []byte, c *cell) (digits int64, scale int, sign int64, ok bool) {
	i, end := int(c.start), int(c.end)
	if i >= end || end+wordSize > len(data) {
		return 0, 0, 0, false
	}
	minus := 0
	if data[i] == '-' {
		minus = 1
	}
	i += minus
	count, point := 0, end-1
	for i < end {
		w := wordAt(data, i)
		n := min(firstPassed(nonDigits(w)), end-i)
		if n == 0 {
			return 0, 0, 0, false
		}
		part, _ := leadingDigits(w, n)
		digits, count, i = digits*powersOfTen[n]+int64(part), count+n, i+n
		if i < point && point == end-1 && data[i] == '.' {
			point, i = i, i+1
		}
	}
	return digits, end - 1 - point, int64(1 - 2*minus), count > 0 && count <= plainDigits
}

func (c *converter) floats(b *vector.Builder, slot int) {
	// A quotient of two floats that are exact is rounded as the text would be.
	maxDigits, maxScale, short := int64(1<<53), plainDigits, b.Type.Kind == sql.Real
	if short {
		maxDigits, maxScale = 1<<24, 10
	}
	for row := range c.rows() {
		switch digits, scale, sign, ok := plainNumber(c.data, c.cell(row, slot)); {
		case !ok || digits > maxDigits || scale > maxScale:
			c.appendCell(b, row, slot)
		case short:
			b.Floats = append(b.Floats, float64(float32(digits)/float32(sign*powersOfTen[scale])))
		default:
			b.Floats = append(b.Floats, float64(digits)/float64(sign*powersOfTen[scale]))
		}
	}
}

func (c *converter) decimals(b *vector.Builder, slot int) {
	precision := min(b.Type.Digits(), plainDigits)
	for row := range c.rows() {
		digits, scale, sign, ok := plainNumber(c.data, c.cell(row, slot))
		if zeros := b.Type.Scale - scale; ok && zeros >= 0 && zeros <= precision && digits < powersOfTen[precision-zeros] {
			b.Decimals = append(b.Decimals, value.DecimalFromInt(sign*digits*powersOfTen[zeros]))
		} else {
			c.appendCell(b, row, slot)
		}
	}
}
