// Package setting has the settings of SET and SHOW: which there are, how their values are written, and
// the values that a session has.
package setting

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// Definition is something that SHOW can show.
type Definition struct {
	Name, Initial, About string
	// form is how values are written. A setting without a parse function cannot be set.
	form
	// only, unless it is nil, has the values that are honoured. Others are refused.
	only []string
	// Reported says that a client is told of each change.
	Reported bool
	// apply puts a value, as parse returned it, where the engine looks for it.
	apply func(s *Values, value string)
	// Live says that its value is not among the Values, but follows from the user or the transaction.
	Live bool
}

var (
	// All is in the order of SHOW ALL.
	All []*Definition
	// byKey has them under their names in lower case.
	byKey = map[string]*Definition{}
	// Initial are those of a session that has set none.
	Initial = &Values{}
)

func init() {
	for _, d := range slices.Concat(honoured, narrow, idle, facts) {
		d.Kind = cmp.Or(d.Kind, "string")
		All, byKey[d.Key()] = append(All, &d), &d
		if d.apply != nil {
			d.apply(Initial, d.Initial)
		}
	}
	slices.SortFunc(All, func(a, b *Definition) int { return cmp.Compare(a.Key(), b.Key()) })
}

// Key returns the name under which Values has the setting.
func (d *Definition) Key() string { return strings.ToLower(d.Name) }

// customName matches the names that applications give their own settings.
var customName = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)+$`)

// Find returns a setting of the table, or else a custom one, which need not have a value.
func Find(name string) (*Definition, error) {
	key := strings.ToLower(name)
	switch d := byKey[key]; {
	case d != nil:
		return d, nil
	case customName.MatchString(key):
		return &Definition{Name: key, form: textForm}, nil
	}
	return nil, unknown(name)
}

func unknown(name string) error {
	return sql.Errorf(sql.UndefinedObject, "unrecognized configuration parameter %.100q", name).
		Suggest(strings.ToLower(name), slices.Sorted(maps.Keys(byKey)))
}

// CheckSettable refuses a setting that only states a fact.
func (d *Definition) CheckSettable() error {
	if d.parse == nil {
		return sql.Errorf(sql.CantChangeRuntimeParam, "parameter %q cannot be changed", d.Name)
	}
	return nil
}

// Read returns the value that a text stands for, if the setting can take it.
func (d *Definition) Read(text string) (string, error) {
	if err := d.CheckSettable(); err != nil {
		return "", err
	}
	value, err := d.parse(d.Name, text)
	if err == nil && d.only != nil && !slices.Contains(d.only, value) {
		return "", sql.Errorf(sql.FeatureNotSupported, "%s %.100q is not supported", d.Name, text).
			WithHint("It can be %s.", strings.Join(d.only, " or "))
	}
	return value, err
}
