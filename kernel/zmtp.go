//go:build !czmq4

package kernel

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

// Encrypts reports whether this build offers CURVE encryption.
const Encrypts = false

// A listener is a socket in pure Go.
//
// It is built on zmq4.Conn because that package's ready-made sockets shake
// hands inside the accept loop, panic on malformed input and write to all peers
// from one queue: a single bad or stalled peer would stop the kernel.
type listener struct {
	endpoint
	port net.Listener

	mu    sync.Mutex
	peers map[string]*peer // by identity; nil once closed
}

func bind(e endpoint) (socket, error) {
	if e.curveSecret != "" {
		return nil, errors.New("the connection file asks for CURVE encryption, which this build lacks; build with -tags czmq4 and install the kernel again")
	}
	if e.network == "unix" {
		removeStale(e.address)
	}
	port, err := net.Listen(e.network, e.address)
	if err != nil {
		return nil, err
	}
	l := &listener{endpoint: e, port: port, peers: map[string]*peer{}}
	go l.accept()
	return l, nil
}

func (l *listener) accept() {
	for {
		conn, err := l.port.Accept()
		switch {
		case err == nil:
			go l.serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default: // most likely out of file descriptors, which takes time to pass
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (l *listener) serve(conn net.Conn) {
	defer conn.Close()
	err := l.converse(conn)
	if !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) && !errors.Is(err, syscall.ECONNRESET) {
		l.log.Warn("dropped a connection", "address", l.address, "reason", err)
	}
}

// converse reads from one peer until it leaves or misbehaves.
func (l *listener) converse(conn net.Conn) (err error) {
	defer func() {
		if r := recover(); r != nil { // zmq4 panics on a malformed READY
			err = fmt.Errorf("malformed ZMTP: %v", r)
		}
	}()
	kind := zmq4.Router
	if l.publish {
		kind = zmq4.XPub
	}
	wire := newGuard(conn, l.maxMessage)
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout)) // a dead conn fails the handshake too
	zconn, err := zmq4.Open(wire, null.Security(), kind, nil, true, nil)
	if err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Time{})

	identity := zconn.Peer.Meta["Identity"]
	if identity == "" || l.publish {
		identity = "\x00" + rand.Text()
	}
	p := newPeer(zconn, wire)
	defer l.leave(identity, p)
	if !l.join(identity, p) {
		return net.ErrClosed
	}
	for {
		msg, err := zconn.RecvMsg()
		switch {
		case err != nil:
			return err
		case !l.publish:
			l.deliver(l, append([][]byte{[]byte(identity)}, msg.Frames...))
		case p.subscribe(msg.Frames):
			l.deliver(l, msg.Frames)
		}
	}
}

// join gives an identity to the newest peer that claims it.
func (l *listener) join(identity string, p *peer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.peers == nil {
		return false
	}
	if old := l.peers[identity]; old != nil {
		old.drop()
	}
	l.peers[identity] = p
	return true
}

func (l *listener) leave(identity string, p *peer) {
	p.drop()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.peers[identity] == p {
		delete(l.peers, identity)
	}
}

func (l *listener) send(frames [][]byte) {
	var to []*peer
	l.mu.Lock()
	if l.publish {
		for _, p := range l.peers {
			if p.wants(frames[0]) {
				to = append(to, p)
			}
		}
	} else if p := l.peers[string(frames[0])]; p != nil {
		to, frames = []*peer{p}, frames[1:]
	}
	l.mu.Unlock()
	for _, p := range to {
		if !p.post(parcel{frames: frames}) {
			l.log.Warn("dropped a client that stopped reading", "address", l.address)
		}
	}
}

func (l *listener) close() {
	l.port.Close()
	l.mu.Lock()
	peers := slices.Collect(maps.Values(l.peers))
	l.peers = nil
	l.mu.Unlock()
	var wg sync.WaitGroup
	for _, p := range peers {
		wg.Go(p.finish)
	}
	wg.Wait()
}
