// Package password keeps and checks passwords as PostgreSQL does, by their SCRAM-SHA-256 verifiers.
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/streamsql/streamsql/sql"
)

// Verifier is what is kept of a password: enough to check it, but not to log in with. The zero
// verifier stands for no password.
type Verifier scram.StoredCredentials

const (
	// The first two are PostgreSQL's, as a client chooses them when it sends a verifier.
	saltBytes  = 16
	iterations = 4096
	// maxIterations bounds the work of checking a plain password.
	maxIterations = 1 << 20
)

var (
	verifierText = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)
	md5Text      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// NewVerifier takes a password or, as PostgreSQL does, the text of a verifier.
func NewVerifier(password string) (Verifier, error) {
	switch {
	case password == "":
		return Verifier{}, nil
	case strings.HasPrefix(password, "SCRAM-SHA-256$"):
		return parseVerifier(password)
	case md5Text.MatchString(password):
		return Verifier{}, sql.Unsupported(0, "an MD5 password").WithHint("Give the password itself, or its SCRAM-SHA-256 verifier.")
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // it never fails
	return derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
}

func derive(password string, factors scram.KeyFactors) (Verifier, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients, too, take a password as it is if SASLprep refuses it.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return Verifier{}, err
		}
	}
	credentials, err := client.GetStoredCredentialsWithError(factors)
	return Verifier(credentials), err
}

func parseVerifier(text string) (v Verifier, _ error) {
	decode := func(part string) []byte {
		if data, err := base64.StdEncoding.DecodeString(part); err == nil {
			return data
		}
		return nil
	}
	if parts := verifierText.FindStringSubmatch(text); parts != nil {
		v.Iters, _ = strconv.Atoi(parts[1]) // too many digits give the largest number
		v.Salt, v.StoredKey, v.ServerKey = string(decode(parts[2])), decode(parts[3]), decode(parts[4])
	}
	if v.Iters < 1 || v.Iters > maxIterations || v.Salt == "" || len(v.StoredKey) != sha256.Size || len(v.ServerKey) != sha256.Size {
		return Verifier{}, sql.Errorf(sql.InvalidParameterValue, "invalid SCRAM-SHA-256 verifier").
			WithDetail("It must be written as PostgreSQL stores it, with at most %d iterations.", maxIterations)
	}
	return v, nil
}

// IsSet reports whether there is a password.
func (v Verifier) IsSet() bool { return v.Iters > 0 }

// Text returns the verifier as PostgreSQL stores it.
func (v Verifier) Text() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", v.Iters, encode([]byte(v.Salt)), encode(v.StoredKey), encode(v.ServerKey))
}

// Accepts reports whether a password is the right one.
func (v Verifier) Accepts(password string) bool {
	derived, err := derive(password, v.KeyFactors)
	return err == nil && hmac.Equal(derived.StoredKey, v.StoredKey)
}

// Decoy returns a verifier that accepts nothing, and has the same salt whenever it is made for a name.
func Decoy(seed, name string) Verifier {
	mac := hmac.New(sha256.New, []byte(seed))
	mac.Write([]byte(name))
	key := make([]byte, sha256.Size) // nothing is known to have this hash
	return Verifier{KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltBytes]), Iters: iterations}, StoredKey: key, ServerKey: key}
}
