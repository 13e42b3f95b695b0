package webhook

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/tlsoption"
	"github.com/streamsql/streamsql/sql"
)

// endpoint is where requests go, and what they all carry.
type endpoint struct {
	url string
	// place stands for the URL in all that is shown. A path or a query may be a credential.
	place   string
	header  http.Header
	tls     *tls.Config
	timeout time.Duration
	// secrets has what a receiver might quote in an answer, and no option spells out.
	secrets []string
}

func readEndpoint(o *connector.Options) *endpoint {
	e := &endpoint{
		header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"streamsql"}},
		tls:    tlsoption.Read(o, ""), timeout: o.Duration("timeout", 30*time.Second, 10*time.Millisecond, 10*time.Minute),
	}
	u, err := url.Parse(strings.TrimSpace(o.Required("url")))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		o.Fail("url", invalid("url").WithDetail("Use a URL such as 'https://example.com/events'."))
		return e
	}
	if e.tls != nil && u.Scheme != "https" {
		o.Fail("url", invalid("url").WithDetail("The TLS options need an https:// URL."))
	}
	login := u.User
	u.User = nil
	e.url, e.place = u.String(), u.Scheme+"://"+u.Host
	if path := u.RequestURI(); path != "/" {
		e.secrets = append(e.secrets, path)
	}
	e.readHeaders(o)
	e.readLogin(o, login)
	return e
}

// invalid stands in for Options.Refuse, which would show the value.
func invalid(option string) *sql.Error {
	return sql.Errorf(sql.InvalidParameterValue, "invalid value for option %q", option)
}

const headerPrefix = "http_header."

var (
	headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^`|~-]+$")
	ownHeaders = []string{"Connection", "Content-Encoding", "Content-Length", "Host", "Idempotency-Key", "Transfer-Encoding"}
)

func (e *endpoint) readHeaders(o *connector.Options) {
	for _, option := range o.Prefixed(headerPrefix) {
		name := http.CanonicalHeaderKey(strings.ReplaceAll(strings.TrimPrefix(option, headerPrefix), "_", "-"))
		if !headerName.MatchString(name) || slices.Contains(ownHeaders, name) {
			o.Fail(option, sql.Errorf(sql.InvalidParameterValue, "option %q names no header that can be set", option))
		}
		e.header.Set(name, readLine(o, option))
	}
}

func readLine(o *connector.Options, option string) string {
	value := strings.TrimSpace(o.String(option, ""))
	if strings.ContainsFunc(value, unicode.IsControl) {
		o.Fail(option, invalid(option).WithDetail("It must be a single line."))
	}
	return value
}

func (e *endpoint) readLogin(o *connector.Options, inURL *url.Userinfo) {
	password, _ := inURL.Password()
	name, password, token := o.String("username", inURL.Username()), o.String("password", password), readLine(o, "token")
	option, scheme := "token", "Bearer "
	switch {
	case token != "" && name+password != "":
		o.Fail("token", invalid("token").WithDetail("It cannot be combined with a user name or password."))
	case name != "":
		option, scheme, token = "username", "Basic ", base64.StdEncoding.EncodeToString([]byte(name+":"+password))
	case password != "":
		o.Fail("password", invalid("password").WithDetail("It needs the option username."))
	}
	if own := e.header.Get("Authorization"); own != "" && token != "" {
		o.Fail(option, invalid(option).WithDetail("It cannot be combined with %sauthorization.", headerPrefix))
	} else if token != "" {
		e.header.Set("Authorization", scheme+token)
	}
	if _, credential, ok := strings.Cut(e.header.Get("Authorization"), " "); ok {
		e.secrets = append(e.secrets, credential)
	}
}

func (e *endpoint) newClient(connections int) *http.Client {
	return &http.Client{
		Timeout: e.timeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: e.tls.Clone(), ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: connections, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10,
		},
		// A redirect would take the rows and the credentials to wherever the receiver says.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
