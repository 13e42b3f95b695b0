package function

import (
	"strings"
	"unicode"
)

// Signature is one overload of a built-in function, as pg_proc lists it.
type Signature struct {
	Name, Doc string
	// Params and Result are spelled as in the reference manual.
	Params []string
	Result string
	// Required is how many of the Params cannot be left out.
	Required int

	Variadic, ReturnsRows, Aggregate, Window, Strict, Volatile bool
}

// Signatures returns those of the functions and aggregates that are called by a name.
func Signatures() (all []Signature) {
	add := func(definitions []definition, aggregate bool) {
		for _, d := range definitions {
			for name := range strings.SplitSeq(d.names, ", ") {
				if isOperator(name) || strings.Contains(name, " ") || !strings.ContainsFunc(name, unicode.IsLetter) {
					continue
				}
				for _, o := range d.overloads {
					all = append(all, Signature{
						Name: name, Doc: d.doc, Params: o.spellings[:len(o.params)], Result: o.spellings[len(o.params)], Required: o.required,
						Variadic: o.variadic, ReturnsRows: ReturnsRows(name), Aggregate: aggregate,
						Strict: !aggregate && !o.traits.Lenient, Volatile: o.traits.Volatile,
					})
				}
			}
		}
	}
	for _, t := range topics {
		add(t.definitions, false)
	}
	for _, t := range aggregateTopics {
		for _, f := range t.families {
			add(f.definitions, true)
		}
	}
	return all
}
