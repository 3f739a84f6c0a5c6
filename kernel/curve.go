//go:build czmq4

package kernel

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"sync"

	"github.com/go-zeromq/goczmq/v4"
)

// Encrypts reports whether this build offers CURVE encryption.
const Encrypts = true

// highWater is how many messages libzmq queues for a peer before it drops new
// ones. At its default of 1,000 a late reader loses output, and the idle too.
const highWater = 100_000

// A curveSocket is a socket of libzmq, which has the CURVE mechanism that zmq4
// lacks. Such a socket is not safe for concurrent use, so one goroutine owns
// it, and others reach that goroutine through an inproc pipe.
type curveSocket struct {
	endpoint
	done chan struct{}

	mu   sync.Mutex
	pipe *goczmq.Sock // nil once closed
}

// The first frame of a message in the pipe.
const (
	orderSend  = "send"
	orderClose = "close"
)

// bind uses libzmq only for CURVE. Without it the pure Go transport is the
// better one: it bounds queues in bytes and loses nothing for a slow reader.
func bind(e endpoint) (socket, error) {
	if e.curveSecret == "" {
		return listen(e)
	}
	sock, err := bindCurve(e)
	if err != nil {
		return nil, err
	}
	inner := goczmq.NewSock(goczmq.Pair, goczmq.SockSetRcvhwm(0))
	s := &curveSocket{endpoint: e, done: make(chan struct{}), pipe: goczmq.NewSock(goczmq.Pair, goczmq.SockSetSndhwm(0))}
	name := "inproc://" + rand.Text()
	poller, err := goczmq.NewPoller(inner, sock)
	if err := errors.Join(err, inner.Attach(name, true), s.pipe.Connect(name)); err != nil {
		return nil, err
	}
	go s.poll(poller, sock, inner)
	return s, nil
}

func bindCurve(e endpoint) (*goczmq.Sock, error) {
	const z85KeySize = 40
	if len(e.curveSecret) != z85KeySize { // czmq would abort the process
		return nil, errors.New("curve_secretkey is not 40 characters of Z85")
	}
	kind, mode := goczmq.Router, goczmq.SockSetRouterHandover(1)
	if e.publish {
		kind, mode = goczmq.XPub, goczmq.SockSetXPubVerbose(1)
	}
	sock := goczmq.NewSock(kind, mode,
		goczmq.SockSetCurveSecretkey(e.curveSecret), goczmq.SockSetCurveServer(1),
		goczmq.SockSetSndhwm(highWater), goczmq.SockSetMaxmsgsize(int(min(e.maxMessage.Bytes, math.MaxInt32))),
		goczmq.SockSetHandshakeIvl(int(handshakeTimeout.Milliseconds())), goczmq.SockSetLinger(int(linger.Milliseconds())))
	url := "ipc://" + e.address
	if e.network == "tcp" {
		address, err := net.ResolveTCPAddr("tcp", e.address) // libzmq binds to no host name
		if err != nil {
			sock.Destroy()
			return nil, err
		}
		if address.IP.To4() == nil {
			sock.SetOption(goczmq.SockSetIpv6(1))
		}
		url = "tcp://" + address.String()
	}
	if _, err := sock.Bind(url); err != nil {
		sock.Destroy()
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	return sock, nil
}

func (s *curveSocket) poll(poller *goczmq.Poller, sock, inner *goczmq.Sock) {
	defer close(s.done)
	defer sock.Destroy()
	defer inner.Destroy()
	defer poller.Destroy()
	for {
		ready, _ := poller.Wait(-1)
		if ready == nil { // a signal cut the wait short
			continue
		}
		frames, err := ready.RecvMessage()
		switch {
		case err != nil:
		case ready == sock:
			s.deliver(s, frames)
		case string(frames[0]) == orderClose:
			return
		default:
			s.check(sock.SendMessage(frames[1:]))
		}
	}
}

func (s *curveSocket) check(err error) {
	if err != nil {
		s.log.Warn("lost a message", "address", s.address, "reason", err)
	}
}

func (s *curveSocket) send(frames [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pipe != nil {
		s.check(s.pipe.SendMessage(append([][]byte{[]byte(orderSend)}, frames...)))
	}
}

func (s *curveSocket) close() {
	s.mu.Lock()
	pipe := s.pipe
	s.pipe = nil
	s.mu.Unlock()
	s.check(pipe.SendMessage([][]byte{[]byte(orderClose)}))
	<-s.done
	pipe.Destroy()
	if s.network == "unix" {
		os.Remove(s.address)
	}
}
