package kernel

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"time"
)

// A socket is the kernel's end of a channel: a ZeroMQ ROUTER or XPUB. There are
// two transports, one in pure Go (zmtp.go) and one over libzmq (curve.go).
type socket interface {
	// send queues a message. On a ROUTER the first frame names the peer; on an
	// XPUB it is the topic. What nobody is there to receive is dropped.
	send(frames [][]byte)

	// close gives the queues up to linger to empty, then frees the port.
	close()
}

// An endpoint says how to bind a socket.
type endpoint struct {
	network, address string
	publish          bool   // XPUB rather than ROUTER
	curveSecret      string // in Z85; empty for no encryption
	maxMessage       Limit
	log              *slog.Logger

	// deliver is called for each message, possibly from several goroutines. A
	// ROUTER puts the sender's identity first; an XPUB delivers subscriptions.
	deliver func(from socket, frames [][]byte)
}

const (
	handshakeTimeout = 5 * time.Second
	linger           = 500 * time.Millisecond

	// maxQueued bounds what waits for one peer. It counts bytes: a bound on
	// messages evicts an ordinary client that reads IOPub only after the reply.
	maxQueued = 32 << 20

	// subscribe is the first byte of a subscription; the topic follows.
	subscribe = 1
)

// A Limit is a size past which the kernel refuses or cuts.
type Limit struct {
	Bytes    int64
	Variable string // the environment variable that raises it, for messages
}

func (l Limit) String() string {
	text := fmt.Sprintf("the limit of %d bytes", l.Bytes)
	if l.Variable != "" {
		text += "; to raise it, set " + l.Variable + " and restart"
	}
	return text
}

// removeStale deletes a socket file that a killed kernel left. Any other file,
// and a socket that still answers, stay and make the bind fail.
func removeStale(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSocket == 0 {
		return
	}
	if conn, err := net.Dial("unix", path); err == nil {
		conn.Close()
		return
	}
	os.Remove(path)
}

// footprint is the memory that a queued message takes. It counts bookkeeping
// too, so that empty frames cannot pile up unbounded.
func footprint(frames [][]byte) int {
	n := 64
	for _, frame := range frames {
		n += 24 + len(frame)
	}
	return n
}
