package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestColumnsAreInferredFromTheOldestAndNewestMessages(t *testing.T) {
	r := newTableRig(t)
	records := []*kgo.Record{keyed(0, `{"id": 0, "old": true}`), keyed(1, "not JSON")}
	for range 1200 {
		records = append(records, keyed(0, `{"id": 0, "price": 1.25}`))
	}
	r.send(append(records, keyed(0, `{"id": 2, "user": {"zip": "01067"}}`))...)
	r.run(`CREATE STREAM s WITH (TOPIC)`)
	r.restart()
	r.send(keyed(0, `{"id": 3, "price": 1.255}`))
	r.has(`SELECT count(old), sum(price), max((s.user).zip) FROM s`, "(1,1500.00,01067)")
	r.has(`SELECT count(*) FROM streamsql.rejects WHERE reason LIKE '%would lose decimals%inferred%'`, "(1)")
}

func TestColumnThatNoMessageHasIsCalledOut(t *testing.T) {
	r := newTableRig(t)
	r.send(keyed(0, `{"userId": 1, "n": 2}`))
	result, err := r.db.Exec(t.Context(), fmt.Sprintf(`CREATE STREAM s (user_id INT, n INT) WITH (connector = 'kafka', brokers = '%s', topic = '%s')`, r.Brokers, r.topic))
	r.must(err)
	if got := fmt.Sprint(result.Notices); !strings.Contains(got, `column "user_id" is in none`) || !strings.Contains(got, `did you mean "userId"`) || len(result.Notices) != 1 {
		t.Errorf("got %s", got)
	}
}
