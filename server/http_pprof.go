package server

import (
	"context"
	"net/http"
	"net/http/pprof"

	"github.com/streamsql/streamsql/sql"
)

const profilesPath = "/debug/pprof/"

// profile answers for net/http/pprof, which also puts itself in http.DefaultServeMux. Nothing serves that.
func (v *visit) profile() error {
	if err := v.session.RequireAdmin("profiles"); err != nil {
		return err
	}
	handle := pprof.Index // it also has those that take no time, such as the heap's
	switch v.r.URL.Path {
	case profilesPath + "cmdline":
		return sql.Errorf(sql.UndefinedObject, "the command line is not shown, since it may have a password")
	case profilesPath + "profile":
		handle = pprof.Profile
	case profilesPath + "trace":
		handle = pprof.Trace
	case profilesPath + "symbol":
		handle = pprof.Symbol
	}
	v.expendable.Store(true)
	return v.attend(func(ctx context.Context) error {
		// One that takes time adds that to the deadline for writing.
		handle(v.w, v.r.WithContext(ctx))
		return nil
	})
}

func refuseProfile(w http.ResponseWriter, r *http.Request) {
	refuse(w, r, sql.Errorf(sql.UndefinedObject, "profiles are turned off").WithHint("Start the server with --pprof."))
}
