package format

import (
	"fmt"

	"github.com/streamsql/streamsql/sql"
)

// class is what a value looks like.
type class uint8

const (
	textClass  class = iota
	codeClass        // digits that a number would not keep, as in 007
	vagueClass       // a number or date that needs an option
	boolClass
	numberClass
	dateClass
	localClass // a timestamp without an offset
	zonedClass
	objectClass
	arrayClass
	classes
)

// guess sums up the values of one field.
type guess struct {
	counts [classes]int
	// misfit is the first text, and vague says what the first vague value needs.
	misfit, vague string
	quoted        int // how many of the texts are numbers in JSON strings

	// Of numbers: the most digits before the point, after it and that matter.
	whole, scale, significant int
	scales                    uint64 // a bit for each scale seen
	exceedsBigInt, float      bool
	// moments counts those that timestamp_format makes likely times of, in the class moment.
	moments int
	moment  class

	names   []string // of fields, in order
	fields  map[string]*guess
	widest  int // the most members in one object
	element *guess
	unnamed bool // its name was made up
}

func (g *guess) field(name string) *guess {
	if g.fields[name] == nil {
		if g.fields == nil {
			g.fields = map[string]*guess{}
		}
		g.names, g.fields[name] = append(g.names, name), new(guess)
	}
	return g.fields[name]
}

func (g *guess) elements() *guess {
	if g.element == nil {
		g.element = new(guess)
	}
	return g.element
}

// values counts those that are not NULL.
func (g *guess) values() (n int) {
	for _, count := range g.counts {
		n += count
	}
	return n
}

// are reports whether there are values, and all are in some classes.
func (g *guess) are(some ...class) bool {
	n := 0
	for _, c := range some {
		n += g.counts[c]
	}
	return n > 0 && n == g.values()
}

var classKinds = map[class]sql.Kind{dateClass: sql.Date, localClass: sql.Timestamp, zonedClass: sql.TimestampTZ}

// infer returns a type that holds every value. Text holds any, and JSONB any that is nested.
func (g *guess) infer(endless bool) sql.Type {
	switch {
	case g.are(boolClass):
		return sql.Boolean.Type()
	case g.are(numberClass) && g.moments == g.values():
		return classKinds[g.moment].Type()
	case g.are(numberClass):
		return g.numberType(endless)
	case g.are(dateClass):
		return sql.Date.Type()
	case g.are(dateClass, localClass):
		return sql.Timestamp.Type()
	case g.are(zonedClass):
		return sql.TimestampTZ.Type()
	case g.are(objectClass):
		return g.structType(endless)
	case g.are(arrayClass) && g.elements().values() > 0 && g.element.counts[arrayClass] == 0:
		return sql.ArrayOf(g.element.infer(endless))
	case g.counts[objectClass]+g.counts[arrayClass] > 0:
		return sql.JSONB.Type()
	}
	return sql.Text.Type()
}

func (g *guess) numberType(endless bool) sql.Type {
	const (
		// usualScale is that of a bare NUMERIC. More decimals are a float's noise.
		usualScale = 9
		// floatDigits is as many as the shortest text of any float has, and exactDigits as many as one always keeps.
		floatDigits, exactDigits = 17, 15
		// fairShare is how many values are taken to show all the scales that a field has.
		fairShare = 1000
	)
	scale := g.scale
	if varies := g.scales&(g.scales-1) != 0; endless && scale > 0 && g.values() < fairShare && (varies || g.values() < fairShare/10) {
		scale = max(scale, usualScale)
	}
	switch {
	case (g.float || g.scale > usualScale) && g.significant <= floatDigits && g.whole <= exactDigits:
		return sql.Double.Type()
	case g.float || g.whole+scale > sql.MaxPrecision:
		return sql.Text.Type()
	case scale == 0 && !g.exceedsBigInt:
		return sql.BigInt.Type()
	}
	return sql.NumericType(sql.MaxPrecision, scale)
}

// structType gives JSONB for objects whose keys seem to be data, since a struct would drop new ones.
func (g *guess) structType(endless bool) sql.Type {
	const maxFields = 100
	if n := len(g.names); n == 0 || n > maxFields || n > 2*g.widest+2 {
		return sql.JSONB.Type()
	}
	fields := make([]sql.StructField, len(g.names))
	for i, name := range g.names {
		if !isName(name) || name[0]-'0' <= 9 {
			return sql.JSONB.Type()
		}
		fields[i] = sql.StructField{Name: name, Type: g.fields[name].infer(endless)}
	}
	return sql.StructOf(fields)
}

// doubt says why values that are mostly numbers or times are text, if they are.
func (g *guess) doubt() string {
	typed := g.values() - g.counts[textClass] - g.counts[codeClass]
	switch {
	case g.quoted > 0 && g.quoted+g.counts[numberClass] == g.values():
		return "it has numbers in quotes, which a cast or a declared column reads"
	case typed == 0 || g.counts[textClass] > typed || g.counts[codeClass] > 0:
		return ""
	case g.counts[textClass] > 0:
		return fmt.Sprintf("it has the value %.40q", g.misfit)
	case g.counts[vagueClass] > 0:
		return g.vague
	case g.are(dateClass, localClass, zonedClass):
		return "only some of its times have an offset"
	case g.are(numberClass):
		return "no one type of numbers holds all of its digits"
	}
	return "its values are of several types"
}
