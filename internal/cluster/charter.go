package cluster

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// formatVersion covers the records of all of a cluster's topics.
const formatVersion = 1

// charter is the first record of a catalog topic, as JSON. It has what never changes.
type charter struct {
	Version int
	// ID tells the cluster from an earlier one of its name, and Salt is for all that is derived from its key.
	ID, Salt string
	Tasks    int
	// KeyCheck is empty if the cluster has no key.
	KeyCheck []byte `json:",omitempty"`
}

func newCharter(tasks int, key string) charter {
	c := charter{Version: formatVersion, ID: strings.ToLower(rand.Text()[:8]), Salt: rand.Text(), Tasks: tasks}
	c.KeyCheck = c.checkOf(key)
	return c
}

// readCharter refuses one that a node with some configuration cannot go by.
func readCharter(record []byte, config Config) (c charter, _ error) {
	if err := json.Unmarshal(record, &c); err != nil || c.Version < 1 || c.Tasks < 1 || c.Tasks > MaxTasks || !NameForm.MatchString(c.ID) {
		return c, errors.New("its catalog topic was not written by streamsql")
	}
	switch {
	case c.Version > formatVersion:
		return c, fmt.Errorf("it has format %d, and this release reads up to format %d", c.Version, formatVersion)
	case config.Tasks != 0 && config.Tasks != c.Tasks:
		return c, fmt.Errorf("it has %d tasks for good, not %d; leave out --cluster-tasks", c.Tasks, config.Tasks)
	case bytes.Equal(c.KeyCheck, c.checkOf(config.Key)):
		return c, nil
	case c.KeyCheck == nil:
		return c, errors.New("it was founded without a key; leave out --cluster-key-file, or found a cluster of another name")
	case config.Key == "":
		return c, errors.New("it has a key; give it with --cluster-key-file")
	}
	return c, errors.New("it has another key than that of --cluster-key-file")
}

func (c charter) derive(key, purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, []byte(c.Salt+key), []byte(c.Salt), purpose, sha256.Size) // it fails only for other lengths
	return derived
}

func (c charter) checkOf(key string) []byte {
	if key == "" {
		return nil
	}
	return c.derive(key, "check")
}

// peerPassword is known to whoever can read the catalog topic and has the key, if there is one.
func (c charter) peerPassword(key string) string { return hex.EncodeToString(c.derive(key, "peer")) }

// sealOf returns what encrypts revisions, or nil without a key.
func (c charter) sealOf(key string) cipher.AEAD {
	if key == "" {
		return nil
	}
	block, _ := aes.NewCipher(c.derive(key, "catalog")) // the length is right
	seal, _ := cipher.NewGCMWithRandomNonce(block)      // and so is the cipher
	return seal
}
