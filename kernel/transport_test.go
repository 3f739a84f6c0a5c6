package kernel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
)

func greeting() []byte {
	g := make([]byte, 64)
	g[0], g[9], g[10] = 0xff, 0x7f, 3
	copy(g[12:], "NULL")
	return g
}

func command(body string) []byte { return append([]byte{4, byte(len(body))}, body...) }

func ready(kind string) []byte {
	return append(greeting(), command("\x05READY\x0bSocket-Type\x00\x00\x00"+string(rune(len(kind)))+kind)...)
}

func longFrame(flags byte, size uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{flags | 2}, size)
}

// hangsUp checks that the kernel closes a connection.
func (r *rig) hangsUp(what string, conn net.Conn) {
	r.Helper()
	r.must(conn.SetDeadline(time.Now().Add(testTimeout)))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		r.Errorf("the connection stayed open after %s", what)
	}
}

func TestBadPeersAreDroppedAndHarmNobody(t *testing.T) {
	r := start(t)
	for what, text := range map[string][]byte{
		"an unknown socket type": ready("TOASTER"),
		"truncated metadata":     append(greeting(), command("\x05READY\x0bSocket-Type\x00")...),
		"a huge READY":           append(greeting(), longFrame(4, 1<<40)...),
		"2^62 bytes":             append(ready("DEALER"), longFrame(0, 1<<62)...),
		"2^40 bytes":             append(ready("DEALER"), longFrame(0, 1<<40)...),
		"2^32 bytes":             append(ready("DEALER"), longFrame(0, 1<<32)...),
	} {
		conn := r.raw(r.conn.ShellPort)
		_, err := conn.Write(text)
		r.must(err)
		r.hangsUp(what, conn)
	}
	r.works()
}

func TestSilentPeersBlockNobody(t *testing.T) {
	r := start(t)
	var silent []net.Conn
	for _, port := range r.ports() {
		conn := r.raw(*port)
		_, err := conn.Write(greeting()[:20])
		r.must(err)
		silent = append(silent, conn)
	}
	r.works()
	t.Parallel() // the rest only waits for the deadline
	for _, conn := range silent {
		r.hangsUp("half a greeting", conn)
	}
}

func TestMessageLimit(t *testing.T) {
	r := newRig(t, nil).serve(Config{MaxMessage: Limit{Bytes: 1 << 20}})
	c := r.client()
	for range 3 { // the limit is on each message, not on their sum
		c.shell.ask("is_complete_request", code(strings.Repeat("x", 1<<19)))
	}
	_ = c.shell.SendMsg(zmq4.NewMsg(make([]byte, 1<<20+1))) // the kernel may hang up midway
	r.hangsUp("a message over the limit", c.shell.tcp)
	r.works()
}

func TestPingIsAnswered(t *testing.T) {
	r := start(t)
	shell := r.client().shell
	r.must(shell.SendCmd("PING", []byte("\x00\x00context")))
	if pong, err := shell.RecvCmd(); err != nil || pong.Name != "PONG" || string(pong.Body) != "context" {
		t.Fatalf("got %q, %v", pong, err)
	}
	shell.ask("kernel_info_request", "{}")
}

func TestHeartbeatEchoesWithoutADelimiter(t *testing.T) {
	r := start(t)
	heart := r.dial(r.conn.HBPort, zmq4.Dealer, "")
	for range 2 {
		heart.post([]byte("bare"))
		if echo, err := heart.RecvMsg(); err != nil || string(echo.Bytes()) != "bare" {
			t.Fatalf("got %v, %v", echo, err)
		}
	}
}

func TestNewestPeerTakesAnIdentity(t *testing.T) {
	r := start(t)
	old := r.dial(r.conn.ShellPort, zmq4.Dealer, "me")
	old.ask("kernel_info_request", "{}")
	r.dial(r.conn.ShellPort, zmq4.Dealer, "me").ask("kernel_info_request", "{}")
	r.must(old.tcp.SetDeadline(time.Now().Add(100 * time.Millisecond)))
	if msg, err := old.RecvMsg(); err == nil {
		t.Errorf("the old peer got %v", msg)
	}
	if !Encrypts { // libzmq only stops routing to it
		r.hangsUp("a handover", old.tcp)
	}
}

func TestStalledSubscriberStarvesNobody(t *testing.T) {
	t.Parallel()
	r := start(t)
	stalled, c := r.subscribe(), r.client()
	if outputs := c.iopub.outputs(c.shell.send("execute_request", code("megabytes 64"))); len(outputs) != 65 {
		t.Errorf("the healthy subscriber got %d of 65 messages", len(outputs))
	}
	if !Encrypts { // libzmq bounds its queues in messages, and keeps the peer
		r.hangsUp("64 MiB unread", stalled.tcp)
	}
}

func TestStalledShellClientBlocksNobody(t *testing.T) {
	t.Parallel()
	r := start(t)
	stalled := r.dial(r.conn.ShellPort, zmq4.Dealer, "")
	for range 24 { // a reply repeats the request's header
		_, header := newHeader("kernel_info_request")
		_ = stalled.SendMsg(zmq4.NewMsgFrom(signed(testKey, header+strings.Repeat(" ", 2<<20), "{}", "{}", "{}")...)) // it may be dropped
	}
	r.dial(r.conn.ShellPort, zmq4.Dealer, "").ask("kernel_info_request", "{}")
}

func TestClientMayReadIOPubLate(t *testing.T) {
	c := start(t).client()
	var ids []string
	for range 1500 {
		ids = append(ids, c.shell.ask("execute_request", code("print x")).parent)
	}
	for _, id := range ids {
		c.iopub.outputs(id)
	}
}

func TestReconnectsLeaveNoGoroutines(t *testing.T) {
	r := start(t)
	r.works()
	before := runtime.NumGoroutine()
	for range 40 {
		for _, port := range r.ports() {
			kind := zmq4.Dealer
			if *port == r.conn.IOPubPort {
				kind = zmq4.Sub
			}
			r.dial(*port, kind, "").Close()
		}
	}
	r.eventually("the goroutines ended", func() bool { return runtime.NumGoroutine() <= before })
}

func TestTenThousandCellsLeaveNoGoroutines(t *testing.T) {
	r := start(t)
	c := r.client()
	c.run(code("value first"))
	before := runtime.NumGoroutine()
	for range 10_000 {
		c.run(code("value next"))
	}
	r.eventually("the goroutines ended", func() bool { return runtime.NumGoroutine() <= before })
}

func TestAddresses(t *testing.T) {
	for _, ip := range []string{"localhost", "::1"} {
		t.Run(ip, func(t *testing.T) {
			l, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
			if err != nil {
				t.Skip(err)
			}
			l.Close()
			newRig(t, func(c *connection) { c.IP = ip }).serve(Config{}).works()
		})
	}
}

func TestIPC(t *testing.T) {
	t.Chdir(t.TempDir())
	r := newRig(t, func(c *connection) { c.Transport, c.IP = "ipc", "k" })
	_, path := r.conn.address(r.conn.ShellPort)

	r.must(os.WriteFile(path, []byte("precious"), 0o600))
	err := Serve(t.Context(), r.file, r.engine, Config{})
	if text, _ := os.ReadFile(path); err == nil || !bytes.Equal(text, []byte("precious")) {
		t.Fatalf("binding over a regular file gave %v and left %q", err, text)
	}
	r.must(os.Remove(path))

	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	r.must(err)
	stale.SetUnlinkOnClose(false)
	stale.Close()
	r.serve(Config{}).works()
	r.client().control.ask("shutdown_request", "{}")
	<-r.done
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
