package exec

import (
	"encoding/binary"
	"testing"
)

func TestTokensAreBoundedInNumber(t *testing.T) {
	keyOf := func(n int) (key [16]byte) {
		binary.BigEndian.PutUint64(key[:], uint64(n))
		return key
	}
	var all tokens
	for n := range MaxTokens + 10 {
		all.add(keptToken{key: keyOf(n), rows: int64(n)})
	}
	if _, has := all.numbers[keyOf(9)]; has || len(all.numbers) != MaxTokens || all.kept[all.numbers[keyOf(10)]-all.first].rows != 10 {
		t.Errorf("there are %d tokens, from number %d", len(all.numbers), all.first)
	}
}
