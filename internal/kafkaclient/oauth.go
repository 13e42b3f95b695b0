package kafkaclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/tlsoption"
	"github.com/streamsql/streamsql/sql"
)

const (
	// tokenTimeout is below the time that the connector gives a broker to answer, so that the brokers do not get the blame.
	tokenTimeout = 5 * time.Second
	// assumedTokenLife is for a token that does not say when it expires.
	assumedTokenLife = time.Minute
)

// extensionForm is that of RFC 7628, within what can be written in a list.
var extensionForm = regexp.MustCompile(`^\s*([A-Za-z]+)\s*=\s*([!-~][ -~]*?)\s*$`)

// readOAuth leaves what is wrong in the options' Err.
func readOAuth(o *connector.Options) sasl.Mechanism {
	extensions := map[string]string{}
	if list, given := o.Lookup("oauth_extensions"); given {
		for text := range strings.SplitSeq(list, ",") {
			if parts := extensionForm.FindStringSubmatch(text); parts != nil && parts[1] != "auth" {
				extensions[parts[1]] = parts[2]
			} else {
				o.Refuse("oauth_extensions", "Use name=value, or several with commas between them.")
			}
		}
	}
	_, fetched := o.Lookup("oauth_token_url")
	token, fixed := o.Lookup("oauth_token")
	switch token = strings.TrimSpace(token); {
	case fetched == fixed:
		refuseOption(o, mechanismOption, "needs either oauth_token or oauth_token_url for OAUTHBEARER")
	case fetched:
		issuer := readIssuer(o)
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := issuer.token(ctx)
			return oauth.Auth{Token: token, Extensions: extensions}, err
		})
	case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' }):
		refuseOption(o, "oauth_token", "must be the token alone, with no spaces in it")
	}
	return oauth.Auth{Token: token, Extensions: extensions}.AsMechanism()
}

// tokenIssuer gets tokens by OAuth's grant of client credentials.
type tokenIssuer struct {
	config clientcredentials.Config
	client *http.Client
	// host is as much of the URL as errors show.
	host string

	mu               sync.Mutex
	latest           string
	refresh, expires time.Time
}

func readIssuer(o *connector.Options) *tokenIssuer {
	i := &tokenIssuer{config: clientcredentials.Config{
		TokenURL: o.Required("oauth_token_url"), Scopes: strings.Fields(o.String("oauth_scope", "")),
		ClientID: requireText(o, "oauth_client_id"), ClientSecret: requireText(o, "oauth_client_secret"),
	}}
	security := tlsoption.Read(o, "oauth_")
	if u, err := url.Parse(i.config.TokenURL); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" {
		refuseOption(o, "oauth_token_url", "must be a URL that starts with https:// or http://")
	} else if i.host = u.Host; security != nil && u.Scheme == "http" {
		refuseOption(o, "oauth_token_url", "must start with https:// for the oauth_tls options to apply")
	}
	i.client = &http.Client{
		// Requests are rare, and nothing closes an issuer.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, DisableKeepAlives: true},
		// A redirect would take the secret to a server that nobody has named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return i
}

// token gets a new one after four fifths of the last one's life, which is before a client logs in
// again. While that fails, the last one serves until it expires.
func (i *tokenIssuer) token(ctx context.Context) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	now := time.Now()
	if now.Before(i.refresh) {
		return i.latest, nil
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, i.client), tokenTimeout)
	defer cancel()
	token, err := i.config.Token(ctx)
	switch {
	case err == nil:
		if i.latest, i.expires = token.AccessToken, token.Expiry; token.Expiry.IsZero() {
			i.expires = now.Add(assumedTokenLife)
		}
		i.refresh = now.Add(i.expires.Sub(now) / 5 * 4)
	case time.Now().After(i.expires):
		return "", &connector.Outage{Err: i.explain(err)}
	}
	return i.latest, nil
}

// explain quotes only the fields that OAuth has for an error, and no other server's page.
func (i *tokenIssuer) explain(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := refusal.Response.StatusCode; refusal.ErrorCode == "" && status != http.StatusUnauthorized || status >= 500 {
			return sql.Errorf(sql.ConnectionFailure, "the OAuth server at %s gives no token: HTTP %d %s", i.host, status, http.StatusText(status)).
				WithHint("Check oauth_token_url.")
		}
		said := strings.TrimSpace(cmp.Or(refusal.ErrorCode, "unauthorized") + " " + refusal.ErrorDescription)
		return sql.Errorf(sql.InvalidPassword, "authentication failed at the OAuth server at %s: %.300s", i.host, said).
			WithHint("Check oauth_client_id, oauth_client_secret and oauth_scope.")
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	failure := sql.Errorf(sql.ConnectionFailure, "cannot get a token from the OAuth server at %s: %v", i.host, err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.WithHint("Give the certificate of its authority as oauth_tls_ca.")
	}
	return failure
}
