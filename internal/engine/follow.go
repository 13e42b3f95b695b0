package engine

import (
	"context"

	"github.com/streamsql/streamsql/sql"
)

// Follow subscribes to all of a stream, table or view.
func (s *Session) Follow(ctx context.Context, name sql.Name, kind sql.ObjectKind) (sub *Subscription, err error) {
	err = s.run(ctx, "", nil, func(st *statement) error {
		q := &sql.Query{Body: &sql.Select{Items: []sql.SelectItem{{Expr: &sql.Star{}}}, From: &sql.Table{Name: name}}}
		if err := st.authorize(q); err != nil {
			return err
		}
		if _, err := st.lookup(name, kind); err != nil {
			return err
		}
		sub, err = st.subscribe(ctx, q)
		return err
	})
	return sub, err
}
