package connector

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Options are the settings in WITH (...). The getters note which names are known
// and remember the first bad value, so a caller reads all of its options and then
// checks Err once.
type Options struct {
	// ReadFile is for a small file that an option names, such as a certificate. In a server it
	// reaches only what is below the file root.
	ReadFile func(path string) ([]byte, error)

	values map[string]string
	known  []string
	err    *OptionError
}

// OptionError is an option that is missing, unknown or has a bad value.
type OptionError struct {
	// Name is the option at fault.
	Name string
	err  *sql.Error
}

func (e *OptionError) Error() string { return e.err.Error() }

// Unwrap returns the error with its SQLSTATE and hint.
func (e *OptionError) Unwrap() error { return e.err }

// NewOptions returns options with the given values.
func NewOptions(values map[string]string) *Options {
	return &Options{ReadFile: os.ReadFile, values: values}
}

// Lookup returns an option's value and whether it was given.
func (o *Options) Lookup(name string) (string, bool) {
	o.known = append(o.known, name)
	v, ok := o.values[name]
	return v, ok
}

// Prefixed returns the sorted names of the options that are given and start with a prefix.
func (o *Options) Prefixed(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.values)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// String returns an option's value, or fallback.
func (o *Options) String(name, fallback string) string {
	if v, ok := o.Lookup(name); ok {
		return v
	}
	return fallback
}

// Required returns the value of an option that must be given.
func (o *Options) Required(name string) string {
	v, ok := o.Lookup(name)
	if !ok {
		err := sql.Errorf(sql.InvalidParameterValue, "option %q is required", name)
		if typed := sql.Nearest(name, slices.Collect(maps.Keys(o.values))); typed != "" {
			err = err.WithHint("Did you mean %q in place of %q?", name, typed)
		}
		o.Fail(name, err)
	}
	return v
}

// OneOf returns an option's value in lower case, which must be among choices, or
// fallback.
func (o *Options) OneOf(name, fallback string, choices ...string) string {
	v, ok := o.Lookup(name)
	if !ok {
		return fallback
	}
	if v = strings.ToLower(v); !slices.Contains(choices, v) {
		o.Fail(name, o.invalid(name, "Use '"+strings.Join(choices, "' or '")+"'.").Suggest(v, choices))
		return fallback
	}
	return v
}

// Bool returns the value of an option that is true or false, or fallback.
func (o *Options) Bool(name string, fallback bool) bool {
	v, ok := o.Lookup(name)
	if !ok {
		return fallback
	}
	switch strings.ToLower(v) {
	case "true", "on", "yes", "1":
		return true
	case "false", "off", "no", "0":
		return false
	}
	o.Refuse(name, "Use true or false.")
	return fallback
}

// Int returns the value of an option that is a whole number in [least, most], or
// fallback.
func (o *Options) Int(name string, fallback, least, most int) int {
	v, ok := o.Lookup(name)
	if !ok {
		return fallback
	}
	n, err := strconv.Atoi(v)
	if err != nil || n < least || n > most {
		o.Refuse(name, fmt.Sprintf("Use a whole number from %d to %d.", least, most))
		return fallback
	}
	return n
}

// Duration returns the value of an option that is a length of time in [least, most], such as
// '100ms' or '5 minutes', or fallback.
func (o *Options) Duration(name string, fallback, least, most time.Duration) time.Duration {
	v, ok := o.Lookup(name)
	if !ok {
		return fallback
	}
	micros, ok := value.ParseDuration(v)
	if !ok || micros < least.Microseconds() || micros > most.Microseconds() {
		o.Refuse(name, fmt.Sprintf("Use a duration from %v to %v.", least, most))
		return fallback
	}
	return time.Duration(micros) * time.Microsecond
}

// Size returns the bytes of an option that is a size of at most most, such as '64KiB' or '4GB',
// or fallback.
func (o *Options) Size(name string, fallback, most int64) int64 {
	v, ok := o.Lookup(name)
	if !ok {
		return fallback
	}
	size, err := humanize.ParseBytes(v)
	if err != nil || size == 0 || size > uint64(most) {
		o.Refuse(name, "Use a size such as '64KiB', up to "+humanize.IBytes(uint64(most))+".")
		return fallback
	}
	return int64(size)
}

// Refuse reports that an option's value is bad. The detail is a sentence that
// says what would do.
func (o *Options) Refuse(name, detail string) { o.Fail(name, o.invalid(name, detail)) }

// Err returns the first missing option or bad value.
func (o *Options) Err() error {
	if o.err == nil {
		return nil
	}
	return o.err
}

// Check returns Err or, failing that, an error for an option that was given and
// never read. The engine calls it last.
func (o *Options) Check() error {
	for _, name := range slices.Sorted(maps.Keys(o.values)) {
		if !slices.Contains(o.known, name) {
			known := slices.Compact(slices.Sorted(slices.Values(o.known)))
			o.Fail(name, sql.Errorf(sql.InvalidParameterValue, "unknown option %q", name).
				WithDetail("The options here are: %s.", strings.Join(known, ", ")).Suggest(name, known))
		}
	}
	return o.Err()
}

func (o *Options) invalid(name, detail string) *sql.Error {
	text, given := o.values[name]
	if !given {
		return sql.Errorf(sql.InvalidParameterValue, "option %q needs a value other than its default", name).WithDetail("%s", detail)
	}
	return sql.Errorf(sql.InvalidParameterValue, "invalid value for option %q: %q", name, text).WithDetail("%s", detail)
}

// Fail is Refuse with an error of the caller's own, as for a value that must not be shown.
func (o *Options) Fail(name string, err *sql.Error) {
	if o.err == nil {
		o.err = &OptionError{Name: name, err: err}
	}
}
