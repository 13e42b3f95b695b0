package metrics

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// referenceRow leaves out the labels that all of a table's metrics have.
func referenceRow(d *definition) string {
	name, labels := d.name, d.labels
	if slices.Contains(labels, objectLabels[0]) {
		labels = labels[len(objectLabels):]
	}
	if len(labels) > 0 {
		name += "{" + strings.Join(labels, ", ") + "}"
	}
	return fmt.Sprintf("| `%s` | %s | %s |", name, d.kind, d.help)
}

func TestTheReferenceHasExactlyTheMetrics(t *testing.T) {
	text, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(?m)^\| .streamsql_[^|]*\| (counter|gauge|histogram) \|.*$`).FindAllString(string(text), -1)
	unquoted := func(row string) string { return strings.ReplaceAll(row, "`", "") }
	for _, d := range slices.Concat(engineDefinitions(), serverMetrics.definitions()) {
		want := referenceRow(d)
		if i := slices.IndexFunc(rows, func(row string) bool { return unquoted(row) == unquoted(want) }); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		} else {
			t.Errorf("missing: %s", want)
		}
	}
	for _, row := range rows {
		t.Errorf("left over: %s", row)
	}
}
