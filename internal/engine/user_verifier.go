package engine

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

// verifier is what is kept of a password: enough to check it, but not to log in with. The zero
// verifier stands for no password.
type verifier scram.StoredCredentials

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

// verifierOf takes a password or, as PostgreSQL does, the text of a verifier.
func verifierOf(password string) (verifier, error) {
	switch {
	case password == "":
		return verifier{}, nil
	case strings.HasPrefix(password, "SCRAM-SHA-256$"):
		return parseVerifier(password)
	case md5Text.MatchString(password):
		return verifier{}, sql.Unsupported(0, "an MD5 password").WithHint("Give the password itself, or its SCRAM-SHA-256 verifier.")
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // it never fails
	return derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
}

func derive(password string, factors scram.KeyFactors) (verifier, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients, too, take a password as it is if SASLprep refuses it.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return verifier{}, err
		}
	}
	credentials, err := client.GetStoredCredentialsWithError(factors)
	return verifier(credentials), err
}

func parseVerifier(text string) (v verifier, _ error) {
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
		return verifier{}, sql.Errorf(sql.InvalidParameterValue, "invalid SCRAM-SHA-256 verifier").
			WithDetail("It must be written as PostgreSQL stores it, with at most %d iterations.", maxIterations)
	}
	return v, nil
}

func (v verifier) isSet() bool { return v.Iters > 0 }

// text is what parseVerifier reads.
func (v verifier) text() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", v.Iters, encode([]byte(v.Salt)), encode(v.StoredKey), encode(v.ServerKey))
}

func (v verifier) accepts(password string) bool {
	derived, err := derive(password, v.KeyFactors)
	return err == nil && hmac.Equal(derived.StoredKey, v.StoredKey)
}

// decoy returns a verifier that accepts nothing, and has the same salt whenever it is made for a name.
func decoy(seed, name string) verifier {
	mac := hmac.New(sha256.New, []byte(seed))
	mac.Write([]byte(name))
	key := make([]byte, sha256.Size) // nothing is known to have this hash
	return verifier{KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltBytes]), Iters: iterations}, StoredKey: key, ServerKey: key}
}
