//go:build !czmq4

package kernel

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

// The framing of ZMTP 3.0 (https://rfc.zeromq.org/spec/23/), and our bounds on it.
const (
	greetingSize = 64
	flagMore     = 1
	flagLong     = 2
	flagCommand  = 4

	maxCommand = 4 << 10
	maxFrames  = 1024
)

// A guard stands between a connection and zmq4, which allocates whatever length
// a frame declares and would answer a PING from the reading goroutine, in the
// middle of another message. The guard sees each frame's header first.
type guard struct {
	net.Conn
	in    *bufio.Reader
	out   *bufio.Writer
	limit Limit
	ping  func(context []byte) // nil during the handshake

	cleared uint64 // bytes that may pass before the next header
	frames  int    // of the message so far
	size    uint64 // of the message so far
}

func newGuard(conn net.Conn, limit Limit) *guard {
	return &guard{Conn: conn, in: bufio.NewReader(conn), out: bufio.NewWriter(conn), limit: limit, cleared: greetingSize}
}

// established ends the handshake. From here on writes wait for out.Flush, so
// that a message costs one system call and not two for each frame.
func (g *guard) established(ping func(context []byte)) { g.ping = ping }

func (g *guard) Write(p []byte) (int, error) {
	if g.ping == nil {
		return g.Conn.Write(p)
	}
	return g.out.Write(p)
}

func (g *guard) Read(p []byte) (int, error) {
	for g.cleared == 0 {
		if err := g.inspect(); err != nil {
			return 0, err
		}
	}
	n, err := g.in.Read(p[:min(uint64(len(p)), g.cleared)])
	g.cleared -= uint64(n)
	return n, err
}

// inspect clears the next frame for reading, or consumes it if it is a command.
func (g *guard) inspect() error {
	header, err := g.in.Peek(2)
	if err != nil {
		return err
	}
	flags, size := header[0], uint64(header[1])
	if flags&flagLong != 0 {
		if header, err = g.in.Peek(9); err != nil {
			return err
		}
		size = binary.BigEndian.Uint64(header[1:])
	}
	switch {
	case g.ping == nil || flags&flagCommand != 0:
		if size > maxCommand || flags&flagMore != 0 {
			return errors.New("an oversized ZMTP command")
		}
		if g.ping != nil {
			return g.command(len(header), int(size))
		}
	case size > uint64(g.limit.Bytes)-g.size:
		return fmt.Errorf("a message is over %v", g.limit)
	case g.frames == maxFrames:
		return fmt.Errorf("a message has over %d frames", maxFrames)
	case flags&flagMore != 0:
		g.frames, g.size = g.frames+1, g.size+size
	default:
		g.frames, g.size = 0, 0
	}
	g.cleared = uint64(len(header)) + size
	return nil
}

// command answers a PING and ignores any other command.
func (g *guard) command(header, size int) error {
	frame := make([]byte, header+size)
	if _, err := io.ReadFull(g.in, frame); err != nil {
		return err
	}
	const ttl, maxContext = 2, 16
	if body, ok := bytes.CutPrefix(frame[header:], []byte("\x04PING")); ok && len(body) >= ttl {
		g.ping(bytes.Clone(body[ttl:min(len(body), ttl+maxContext)]))
	}
	return nil
}
