package redis

import (
	"bytes"
	"math"

	"github.com/streamsql/streamsql/sql"
)

// reply reads one in RESP2 without copying it. After a flaw it gives zeros, and has an error.
type reply struct {
	data []byte
	err  error
}

var errMalformed = sql.Errorf(sql.ProtocolViolation, "Redis has sent a reply of an unexpected form")

// line returns what follows the next value's kind, which has to be one of some.
func (r *reply) line(kinds string) []byte {
	end := bytes.IndexByte(r.data, '\r')
	if end < 1 || end+2 > len(r.data) || bytes.IndexByte([]byte(kinds), r.data[0]) < 0 {
		r.fail()
		return nil
	}
	line := r.data[1:end]
	r.data = r.data[end+2:]
	return line
}

// number reads a line of digits. Negative numbers only ever say nil, and are 0.
func (r *reply) number(kinds string) (n int64) {
	for _, digit := range r.line(kinds) {
		if digit == '-' {
			return 0
		}
		if n = 10*n + int64(digit-'0'); digit < '0' || digit > '9' || n > math.MaxInt64/10-1 {
			r.fail()
			return 0
		}
	}
	return n
}

func (r *reply) isNil() bool {
	return len(r.data) > 1 && r.data[1] == '-' && (r.data[0] == '$' || r.data[0] == '*')
}

// pass skips so many values, and returns the first that is an error.
func (r *reply) pass(values int) error {
	for range values {
		if err := r.refusal(); err != nil {
			return explain(err)
		}
		r.skip()
	}
	return r.err
}

// advance is pass, and also returns the value after those if that is an error.
func (r *reply) advance(values int) error {
	if err := r.pass(values); err != nil {
		return err
	}
	return explain(r.refusal())
}

func (r *reply) integer() int64 { return r.number(":") }

// count starts an array.
func (r *reply) count() int {
	n := r.number("*")
	if n < 0 || n > int64(len(r.data)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *reply) fail() { r.data, r.err = nil, errMalformed }

// text returns nil for nil.
func (r *reply) text() []byte {
	if r.isNil() {
		r.line("$")
		return nil
	}
	n := r.number("$")
	if n < 0 || n+2 > int64(len(r.data)) {
		r.fail()
		return nil
	}
	text := r.data[:n:n]
	r.data = r.data[n+2:]
	return text
}

func (r *reply) skip() {
	switch {
	case bytes.HasPrefix(r.data, []byte("*")):
		for range r.count() {
			r.skip()
		}
	case bytes.HasPrefix(r.data, []byte("$")):
		r.text()
	default:
		r.line("+-:")
	}
}

// refusal reads the next value if that is an error.
func (r *reply) refusal() error {
	if !bytes.HasPrefix(r.data, []byte("-")) {
		return nil
	}
	return refusal(r.line("-"))
}
