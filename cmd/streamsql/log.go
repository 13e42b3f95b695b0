package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/internal/logging"
	"github.com/streamsql/streamsql/sql"
)

// logFlags say how a server logs.
type logFlags struct{ format, level string }

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func (f *logFlags) register(flags *pflag.FlagSet, level string) {
	flags.StringVar(&f.format, "log-format", "text", "`FORMAT` of the log: text or json")
	flags.StringVar(&f.level, "log-level", level, "the least `LEVEL` to log: debug, info, warn or error")
}

func (f *logFlags) open(to io.Writer) (*slog.Logger, error) {
	level, known := logLevels[strings.ToLower(f.level)]
	if !known {
		return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", f.level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(f.format) {
	case "text":
		return logging.Limit(slog.NewTextHandler(to, options)), nil
	case "json":
		return logging.Limit(slog.NewJSONHandler(to, options)), nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, not %q", f.format)
}

// withoutText returns what a log may have of an error, whose text may quote a record.
func withoutText(err error) []any {
	attributes := []any{"sqlstate", string(sql.AsError(err, sql.IOError).Code)}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		attributes = append(attributes, "errno", errno.Error())
	}
	return attributes
}
