package streamsql

import (
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/streamsql/streamsql/internal/logging"
	"github.com/streamsql/streamsql/internal/metrics"
	"github.com/streamsql/streamsql/sql"
)

// observe starts the log and the metrics, if the options ask for them.
func (db *DB) observe(o Options) error {
	if o.Logger != nil {
		db.observers = append(db.observers, logging.Watch(logging.Limit(o.Logger.Handler()), db.engine.NewSession()))
	}
	if o.Metrics != nil {
		return db.register(o.Metrics)
	}
	return nil
}

func (db *DB) register(registry prometheus.Registerer) error {
	collector := metrics.New(db.engine.NewSession())
	if err := registry.Register(collector); errors.As(err, new(prometheus.AlreadyRegisteredError)) {
		return sql.Errorf(sql.DuplicateObject, "Options.Metrics already has the metrics of another DB").
			WithHint("Give each DB a label of its own, with prometheus.WrapRegistererWith.")
	} else if err != nil {
		return sql.Errorf(sql.InvalidParameterValue, "Options.Metrics refuses the metrics: %.500v", err)
	}
	// A registry goes by names, so a second call would remove those of a later DB.
	db.observers = append(db.observers, sync.OnceFunc(func() { registry.Unregister(collector) }))
	return nil
}
