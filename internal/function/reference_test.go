package function

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

func TestReference(t *testing.T) {
	const path = "../../docs/functions.md"
	head, err := os.ReadFile("testdata/reference_head.md")
	if err != nil {
		t.Fatal(err)
	}
	want := bytes.NewBuffer(head)
	for _, topic := range slices.Concat(topics, aggregateReference()) {
		fmt.Fprintf(want, "\n## %s\n\n| Name | Signatures | Result |\n|---|---|---|\n", topic.title)
		for _, d := range topic.definitions {
			var signatures []string
			for _, o := range d.overloads {
				params, result, _ := strings.Cut(o.signature, "->")
				signatures = append(signatures, fmt.Sprintf("`(%s) →%s`", strings.TrimSpace(params), result))
			}
			cells := []string{"`" + strings.ReplaceAll(d.names, ", ", "`, `") + "`", strings.Join(signatures, "<br>"), d.doc}
			for _, cell := range cells {
				fmt.Fprintf(want, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
			}
			want.WriteString("|\n")
		}
	}
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("%s is out of date; run this test with -update (%v)", path, err)
	}
}

func aggregateReference() (all []topic) {
	for _, t := range aggregateTopics {
		var definitions []definition
		for _, f := range t.families {
			definitions = append(definitions, f.definitions...)
		}
		all = append(all, topic{t.title, definitions})
	}
	return all
}
