package engine

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func (st *statement) sourceRows(ctx context.Context) (rows [][]any, _ error) {
	objects := st.catalog.ofKind(sql.StreamObject, sql.TableObject)
	surveys := st.survey(ctx, objects)
	for i, o := range objects {
		if o.Source == nil {
			if o.Kind == sql.StreamObject {
				watermark, idle := st.pipeline.Watermark(o.Store)
				rows = append(rows, []any{o.Name, nil, nil, nil, nil, nil, timestamp(watermark), idle, "running", nil, nil})
			}
			continue
		}
		failure, err := st.pipeline.SourceFailure(ctx, o.stored())
		if err != nil {
			return nil, err
		}
		status, partitions := "running", surveys[i].partitions
		if failure != nil {
			status = "failed"
		} else if st.pipeline.IsSourcePaused(o.stored()) {
			status = "paused"
		} else if failure = o.Source.Outage(); failure != nil {
			status = "retrying"
		}
		if len(partitions) == 0 && status != "running" {
			rows = append(rows, []any{o.Name, nil, nil, nil, nil, nil, nil, nil, status, st.errorText(o, failure), nil})
		}
		for _, p := range partitions {
			pace, own := paceOf(p), status
			if gauge, known := surveys[i].gauges[p.Name]; known {
				pace = gaugedPaceOf(p, gauge, st.Now)
			} else if o.Source.IsGauged() {
				pace = unknownPace
			} else if o.Source.IsLog() {
				pace = logPaceOf(p, cmp.Or(surveys[i].ends[p.Name], p.Size)-p.Read, st.Now)
			}
			if p.Ended {
				if pace.lag, pace.lagSeconds = 0, 0.0; status == "running" {
					own = "finished"
				}
			}
			rows = append(rows, []any{
				o.Name, reject.AsText(o.hidden.text(p.Name)), pace.position, pace.lag, pace.lagSeconds, pace.speed,
				timestamp(p.Watermark), p.Idle, own, st.errorText(o, failure), pace.retained,
			})
		}
	}
	return rows, nil
}

// survey is where a source stands.
type survey struct {
	partitions []source.PartitionStatus
	// One of these is set for a log that has answered.
	ends   source.End
	gauges map[string]connector.Gauge
}

// survey asks the logs among some objects, since a reading that is paused or held back does
// not learn of new records. One that does not answer soon is left out.
func (st *statement) survey(ctx context.Context, objects []*object) []survey {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var calls sync.WaitGroup
	surveys := make([]survey, len(objects))
	for i, o := range objects {
		if o.Source == nil {
			continue
		}
		s := &surveys[i]
		if s.partitions = o.Source.Partitions(); len(s.partitions) == 0 && o.loader != nil && o.Source.IsGauged() {
			// It has been paused since the start, which is when what it retains matters most.
			bookmark, _, _ := st.pipeline.Loaded(o.Store)
			s.partitions, _ = o.Source.Recall(bookmark)
		}
		switch {
		case !o.isUnbounded() || len(s.partitions) == 0:
		case o.Source.IsGauged():
			calls.Go(func() { s.gauges, _ = o.Source.Gauges(ctx, s.partitions) })
		case o.Source.IsLog() && o.Source.Outage() == nil:
			calls.Go(func() { s.ends, _ = o.Source.Ends(ctx) })
		}
	}
	calls.Wait()
	return surveys
}

// pace is how a reading keeps up with a partition. What is unknown is nil.
type pace struct{ position, lag, lagSeconds, speed, retained any }

var unknownPace pace

func paceOf(p source.PartitionStatus) pace {
	out, left := pace{position: strconv.FormatInt(p.Records, 10)}, max(0, p.Size-p.Read)
	if p.Read > 0 && p.Busy > 0 {
		out.speed = float64(p.Read) / p.Busy.Seconds()
	}
	if p.Size > 0 {
		if out.lag = left; p.Read > 0 {
			out.lagSeconds = p.Busy.Seconds() * float64(left) / float64(p.Read)
		}
	}
	return out
}

func gaugedPaceOf(p source.PartitionStatus, g connector.Gauge, now int64) pace {
	out := logPaceOf(p, g.Lag, now)
	if out.position = g.Position; g.RetainedBytes >= 0 {
		out.retained = g.RetainedBytes
	}
	return out
}

func logPaceOf(p source.PartitionStatus, lag, now int64) pace {
	out := pace{position: strconv.FormatInt(p.Read, 10), lag: max(0, lag), speed: p.BytesPerSecond}
	if lag <= 0 {
		out.lagSeconds = 0.0
	} else if p.Stamp > 0 {
		out.lagSeconds = float64(max(0, now-p.Stamp)) / float64(value.Second)
	}
	return out
}
