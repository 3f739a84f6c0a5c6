//go:build czmq4

package kernel

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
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
	sock, inner *goczmq.Sock // inner is the far end of the pipe
	poller      *goczmq.Poller
	done        chan struct{}

	mu   sync.Mutex
	pipe *goczmq.Sock // nil once closed
}

// The first frame of a message in the pipe.
const (
	orderSend  = "send"
	orderClose = "close"
)

// library counts the open sockets. libzmq sends in the background, and only its
// shutdown waits for that, so the last socket to close shuts it down. Sockets
// are made and destroyed under the lock, or czmq loses count of them.
var library struct {
	sync.Mutex
	sockets int
}

func bind(e endpoint) (socket, error) {
	library.Lock()
	defer library.Unlock()
	sock, err := bindCurve(e)
	if err != nil {
		return nil, err
	}
	s := &curveSocket{
		endpoint: e, sock: sock, done: make(chan struct{}),
		inner: goczmq.NewSock(goczmq.Pair, goczmq.SockSetRcvhwm(0)),
		pipe:  goczmq.NewSock(goczmq.Pair, goczmq.SockSetSndhwm(0)),
	}
	name := "inproc://" + rand.Text()
	s.poller, err = goczmq.NewPoller(s.inner, sock)
	if err := errors.Join(err, s.inner.Attach(name, true), s.pipe.Connect(name)); err != nil {
		return nil, err
	}
	library.sockets++
	go s.poll()
	return s, nil
}

func bindCurve(e endpoint) (*goczmq.Sock, error) {
	const z85, z85KeySize = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#", 40
	if n := len(e.curveSecret); n != 0 && n != z85KeySize || strings.Trim(e.curveSecret, z85) != "" { // czmq would abort
		return nil, errors.New("curve_secretkey is not 40 characters of Z85")
	}
	kind, mode := goczmq.Router, goczmq.SockSetRouterHandover(1)
	if e.publish {
		kind, mode = goczmq.XPub, goczmq.SockSetXPubVerbose(1)
	}
	sock := goczmq.NewSock(kind, mode,
		goczmq.SockSetSndhwm(highWater), goczmq.SockSetMaxmsgsize(int(min(e.maxMessage.Bytes, math.MaxInt32))),
		goczmq.SockSetHandshakeIvl(int(handshakeTimeout.Milliseconds())), goczmq.SockSetLinger(int(linger.Milliseconds())))
	if e.curveSecret != "" {
		sock.SetOption(goczmq.SockSetCurveSecretkey(e.curveSecret))
		sock.SetOption(goczmq.SockSetCurveServer(1))
	}
	url := "ipc://" + e.address
	if e.network == "unix" {
		// libzmq deletes whatever is at the path.
		removeStale(e.address)
		if _, err := os.Lstat(e.address); err == nil {
			sock.Destroy()
			return nil, fmt.Errorf("%s: address already in use", url)
		}
	} else {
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

func (s *curveSocket) poll() {
	defer close(s.done)
	for {
		ready, _ := s.poller.Wait(-1)
		if ready == nil { // a signal cut the wait short
			continue
		}
		frames, err := ready.RecvMessage()
		switch {
		case err != nil:
		case ready == s.sock:
			s.deliver(s, frames)
		case string(frames[0]) == orderClose:
			return
		default:
			s.check(s.sock.SendMessage(frames[1:]))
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
	if s.network == "unix" {
		os.Remove(s.address)
	}
	library.Lock()
	defer library.Unlock()
	s.poller.Destroy()
	for _, sock := range []*goczmq.Sock{pipe, s.inner, s.sock} {
		sock.Destroy()
	}
	if library.sockets--; library.sockets == 0 {
		goczmq.Shutdown()
	}
}
