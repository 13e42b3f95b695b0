package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/ingest"
	"github.com/streamsql/streamsql/sql"
)

// ingest writes the records in a request's body.
func (v *visit) ingest(kind sql.ObjectKind) (err error) {
	p := engine.Push{Kind: kind, Body: v, Options: v.options}
	if p.Name, err = v.name(); err != nil {
		return err
	}
	if p.Key, err = idempotencyKey(v.r.Header); err != nil {
		return err
	}
	if err := readContentHeaders(v.r.Header, p.Options); err != nil {
		return withStatus{http.StatusUnsupportedMediaType, err}
	}
	if v.r.ContentLength > ingest.MaxBytes {
		return ingest.ErrTooLarge
	}
	// net/http goes by the original to see whether a client still waits for 100 Continue.
	v.r = v.r.WithContext(v.r.Context())
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, ingest.MaxBytes)

	var pushed engine.Pushed
	if err := v.attend(func(ctx context.Context) (err error) {
		pushed, err = v.session.Push(ctx, p)
		return err
	}); err != nil {
		return v.suspectCurl(err)
	}
	if v.answering(); pushed.Repeated {
		v.w.Header().Set("Idempotent-Replayed", "true")
	}
	reply(v.w, http.StatusOK, struct {
		Rows    int64    `json:"rows"`
		Notices []string `json:"notices,omitempty"`
	}{pushed.Rows, pushed.Notices})
	return nil
}

// formType is curl's default, both for --data-binary and for -d, which drops a file's line breaks.
const formType = "application/x-www-form-urlencoded"

func (v *visit) suspectCurl(err error) error {
	e := sqlErrorOf(err)
	isOfLayout := e.Code == sql.InvalidTextRepresentation || e.Code == sql.BadCopyFileFormat || e.Code == sql.UndefinedColumn
	if !isOfLayout || v.sawLineBreak || v.r.Header.Get("Content-Type") != formType {
		return err
	}
	return e.WithHint("%s", strings.TrimSpace(e.Hint+" If the body had line breaks, curl -d has dropped them: use --data-binary."))
}

func idempotencyKey(header http.Header) (string, error) {
	keys := header.Values("Idempotency-Key")
	if len(keys) == 0 {
		return "", nil
	}
	// An empty one is likely a variable that was not set.
	if key := strings.Trim(keys[0], `"`); len(keys) == 1 && key != "" && len(key) <= maxKeyBytes {
		return key, nil
	}
	return "", sql.Errorf(sql.InvalidParameterValue, "invalid Idempotency-Key").WithDetail("There may be one, of 1 to %d bytes.", maxKeyBytes)
}

// mediaFormats has the format of each media type. The vague ones, which clients send by default,
// leave it to the body.
var mediaFormats = map[string]string{
	"application/json": format.JSON, "application/x-ndjson": format.JSON, "application/ndjson": format.JSON,
	"application/jsonl": format.JSON, "application/jsonlines": format.JSON, "application/x-jsonlines": format.JSON,
	"text/csv": format.CSV, "application/csv": format.CSV, "text/tab-separated-values": format.CSV,
	"": "", "text/plain": "", "application/octet-stream": "", formType: "", "application/gzip": "", "application/zstd": "",
}

// readContentHeaders adds what they say to some options, unless those say otherwise.
func readContentHeaders(header http.Header, options map[string]string) error {
	// The body itself shows which of these it has.
	coding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	if !slices.Contains([]string{"", "identity", "gzip", "x-gzip", "zstd"}, coding) {
		return sql.Errorf(sql.FeatureNotSupported, "Content-Encoding %.100q is not supported", coding).WithHint("Use gzip or zstd.")
	}
	media, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // a malformed one says nothing
	name, known := mediaFormats[media]
	if strings.HasSuffix(media, "+json") {
		name, known = format.JSON, true
	}
	if _, given := options["format"]; !given && !known || strings.HasPrefix(media, "multipart/") {
		return sql.Errorf(sql.FeatureNotSupported, "Content-Type %.100q is not supported", media).
			WithHint("Send the records themselves as application/json or text/csv, as with curl --data-binary @file.")
	} else if !given && name != "" {
		options["format"] = name
	}
	if _, given := options["encoding"]; !given && parameters["charset"] != "" {
		options["encoding"] = parameters["charset"]
	}
	return nil
}

// Read reads the request's body. No failure can pass for its end.
func (v *visit) Read(p []byte) (int, error) {
	v.allow(v.socket.SetReadDeadline)
	v.allow(v.socket.SetWriteDeadline) // for 100 Continue
	n, err := v.r.Body.Read(p)
	v.sawLineBreak = v.sawLineBreak || bytes.IndexByte(p[:n], '\n') >= 0
	switch _, ended := errors.AsType[*sql.Error](context.Cause(v.ctx)); {
	case ended:
		return n, context.Canceled
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF):
		// From here on net/http reads only to notice that the client has gone.
		v.allow(func(time.Time) error { return v.socket.SetReadDeadline(time.Time{}) })
		return n, io.EOF
	case errors.As(err, new(*http.MaxBytesError)):
		return n, ingest.ErrTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, withStatus{http.StatusRequestTimeout, sql.Errorf(sql.QueryCanceled, "the client sent nothing for %s", v.server.config.WriteTimeout)}
	}
	return n, sql.Errorf(sql.ProtocolViolation, "the body is incomplete: %v", err)
}
