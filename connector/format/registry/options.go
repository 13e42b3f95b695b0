package registry

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/tlsoption"
	"github.com/streamsql/streamsql/sql"
)

const (
	requestTimeout = 5 * time.Second
	maxAnswer      = 16 << 20
)

// newTransport is a variable for the sake of tests.
var newTransport = func(security *tls.Config) http.RoundTripper {
	// Requests are rare, and nothing closes a Client.
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, DisableKeepAlives: true}
}

// New reads the options, and returns nil if they name no registry. It asks no server.
func New(config format.CodecConfig) (*Client, error) {
	o := config.Options
	list, ok := o.Lookup("schema_registry")
	if !ok {
		return nil, nil
	}
	subject := config.Topic + "-value"
	if config.Key {
		subject = config.Topic + "-key"
	}
	c := &Client{option: config.Option("subject")}
	c.subject = o.String(c.option, subject)
	if c.subject == "" || c.subject == "." || c.subject == ".." {
		o.Refuse(c.option, "Name a subject of the schema registry.")
	}
	urls, user, err := parseURLs(list)
	if err != nil {
		return nil, err
	}
	c.where = strings.Join(urls, ",")
	authorization, err := c.readLogin(o, user)
	if err != nil {
		return nil, err
	}
	security := tlsoption.Read(o, "schema_registry_")
	if err := o.Err(); err != nil {
		return nil, err
	}
	if security != nil && strings.Contains(c.where, "http://") {
		return nil, invalid("the schema registry's TLS options need an https:// URL in schema_registry")
	}
	c.api, err = sr.NewClient(sr.URLs(urls...), sr.UserAgent("streamsql"),
		sr.HTTPClient(&http.Client{Transport: bounded{newTransport(security)}, Timeout: requestTimeout}),
		sr.PreReq(func(request *http.Request) error {
			if authorization != "" {
				request.Header.Set("Authorization", authorization)
			}
			return nil
		}))
	if err != nil {
		return nil, err
	}
	return c, o.Err()
}

// invalid stands in for Options.Refuse, which would show the value.
func invalid(message string) *sql.Error { return sql.Errorf(sql.InvalidParameterValue, "%s", message) }

// parseURLs returns a list's URLs without their login, and that.
func parseURLs(list string) (urls []string, user *url.Userinfo, err error) {
	for text := range strings.SplitSeq(list, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		// A slash in a password would make the rest of it a path.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
			return nil, nil, invalid(`invalid value for option "schema_registry"`).
				WithDetail("Use a URL such as 'https://registry.example.com:8081', or several with commas between them.")
		}
		if u.User != nil {
			user, u.User = u.User, nil
		}
		urls = append(urls, u.String())
	}
	return urls, user, nil
}

// readLogin returns the value of the Authorization header, if any.
func (c *Client) readLogin(o *connector.Options, inURL *url.Userinfo) (string, error) {
	password, _ := inURL.Password()
	name, password := o.String("schema_registry_username", inURL.Username()), o.String("schema_registry_password", password)
	token := strings.TrimSpace(o.String("schema_registry_token", ""))
	basic := base64.StdEncoding.EncodeToString([]byte(name + ":" + password))
	switch {
	case token != "" && name+password != "":
		return "", invalid("schema_registry_token cannot be combined with a user name or password")
	case strings.ContainsFunc(token, unicode.IsControl):
		return "", invalid("schema_registry_token must be a single line")
	case token != "":
		c.secrets = []string{token}
		return "Bearer " + token, nil
	case name != "":
		c.secrets = []string{basic, password}
		return "Basic " + basic, nil
	case password != "":
		return "", invalid("schema_registry_password needs schema_registry_username")
	}
	return "", nil
}

// bounded limits the size of answers, which are read whole.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}
