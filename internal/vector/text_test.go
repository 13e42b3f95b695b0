package vector

import (
	"math/rand/v2"
	"testing"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func TestTextRoundTrip(t *testing.T) {
	location, err := value.LoadZone("America/St_Johns")
	must(t, err)
	zone := value.NewZone(location)
	forRandomVectors(t, func(t *testing.T, _ *rand.Rand, v *Vector) {
		b := NewBuilder(v.Type, 0)
		for row := range v.Len() {
			if v.IsNull(row) {
				b.AppendNull()
			} else {
				must(t, b.AppendText(v.AppendText(nil, row, zone), zone))
			}
		}
		checkRows(t, "through text", b.Finish(), rowsOf(v))
		must(t, v.CheckText())
	})
}

func TestAppendTextChecksStrings(t *testing.T) {
	for text, want := range map[string]string{
		"éé": "éé", "éé   ": "éé", "a  ": "a ", "abc": "ERROR 22001", "ab c": "ERROR 22001", "\xff": "ERROR 22021", "a\x00": "ERROR 22021",
	} {
		b := NewBuilder(sql.Type{Kind: sql.Text, Length: 2}, 1)
		if got := outcome(t, b, b.AppendText([]byte(text), nil)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestCheckTextIgnoresNulls(t *testing.T) {
	halves := Bytes{Offsets: []int64{0, 1, 2}, Data: []byte("é")}
	if OfBytes(sql.Text.Type(), halves, nil).CheckText() == nil {
		t.Error("a character split over two rows passed")
	}
	must(t, OfBytes(sql.Text.Type(), halves, Bitmap{0}).CheckText())
}
