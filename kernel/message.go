package kernel

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	protocolVersion = "5.5"
	delimiter       = "<IDS|MSG>"

	// remembered is how many signatures, at the least, are kept to spot a replay.
	remembered = 1 << 16
)

// A message is a request whose signature held.
type message struct {
	route    [][]byte // the frames that lead a reply back to the sender
	kind     string
	header   []byte // kept as it came, to be the parent header of the answers
	metadata []byte
	content  []byte
}

// A codec signs the messages of one kernel and checks those of its clients.
type codec struct {
	key     []byte // empty turns signing off, as the protocol says
	hash    func() hash.Hash
	session string
	sent    atomic.Uint64

	mu            sync.Mutex
	recent, older map[[16]byte]bool
}

func newCodec(scheme, key string) (*codec, error) {
	c := &codec{key: []byte(key), session: rand.Text(), recent: map[[16]byte]bool{}}
	switch scheme {
	case "hmac-sha256", "":
		c.hash = sha256.New
	case "hmac-sha512":
		c.hash = sha512.New
	case "hmac-sha1":
		c.hash = sha1.New
	default:
		return nil, fmt.Errorf("unknown signature scheme %q; use hmac-sha256", scheme)
	}
	return c, nil
}

func (c *codec) sign(parts [][]byte) []byte {
	if len(c.key) == 0 {
		return nil
	}
	mac := hmac.New(c.hash, c.key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// encode returns the frames of a message. A nil parent is an empty header.
func (c *codec) encode(route [][]byte, kind string, parent, content []byte) [][]byte {
	if parent == nil {
		parent = []byte("{}")
	}
	header := marshal(struct {
		ID       string `json:"msg_id"`
		Kind     string `json:"msg_type"`
		Session  string `json:"session"`
		Username string `json:"username"`
		Date     string `json:"date"`
		Version  string `json:"version"`
	}{
		c.session + "_" + strconv.FormatUint(c.sent.Add(1), 10), kind, c.session, "kernel",
		time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), protocolVersion,
	})
	parts := [][]byte{header, parent, []byte("{}"), content}
	return slices.Concat(route, [][]byte{[]byte(delimiter), c.sign(parts)}, parts)
}

// decode checks the signature before it parses anything.
func (c *codec) decode(frames [][]byte) (*message, error) {
	at := slices.IndexFunc(frames, func(f []byte) bool { return string(f) == delimiter })
	if at < 0 || len(frames) < at+6 {
		return nil, errors.New("it lacks the delimiter or one of the five frames after it")
	}
	signature, parts := frames[at+1], frames[at+2:at+6]
	if len(c.key) > 0 {
		if !hmac.Equal(signature, c.sign(parts)) {
			return nil, errors.New("its signature is wrong")
		}
		if c.replayed(signature) {
			return nil, errors.New("it was received before")
		}
	}
	var header struct {
		Kind string `json:"msg_type"`
	}
	if err := json.Unmarshal(parts[0], &header); err != nil || header.Kind == "" {
		return nil, errors.New("its header is not a JSON object with a msg_type")
	}
	return &message{route: frames[:at], kind: header.Kind, header: parts[0], metadata: parts[2], content: parts[3]}, nil
}

// replayed notes a valid signature and reports whether it was seen before.
func (c *codec) replayed(signature []byte) bool {
	var key [16]byte
	_, _ = hex.Decode(key[:], signature[:2*len(key)]) // it equals one that sign wrote
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent[key] || c.older[key] {
		return true
	}
	if len(c.recent) == remembered {
		c.recent, c.older = map[[16]byte]bool{}, c.recent
	}
	c.recent[key] = true
	return false
}

// An object is the content of a message that the kernel sends.
type object = map[string]any

// marshal leaves markup unescaped, which keeps HTML output a third smaller. It
// panics on a value that JSON cannot hold; only an Engine can supply one, and
// its panics become cell errors.
func marshal(v any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return b.Bytes()[:b.Len()-1]
}
