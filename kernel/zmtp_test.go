//go:build !czmq4

package kernel

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// A playback is a connection that reads fixed bytes and takes every write.
type playback struct {
	net.Conn
	io.Reader
}

func (p playback) Read(b []byte) (int, error) { return p.Reader.Read(b) }
func (playback) Write(b []byte) (int, error)  { return len(b), nil }
func (playback) Close() error                 { return nil }
func (playback) SetDeadline(time.Time) error  { return nil }

func play(text []byte, publish bool, deliver func(socket, [][]byte)) error {
	e := endpoint{publish: publish, maxMessage: Limit{Bytes: 1 << 16}, deliver: deliver}
	l := &listener{endpoint: e, peers: map[string]*peer{}}
	return l.converse(playback{Reader: bytes.NewReader(text)})
}

func framed(frames [][]byte) (wire []byte) {
	for i, frame := range frames {
		wire = slices.Concat(wire, longFrame(byte(min(len(frames)-1-i, flagMore)), uint64(len(frame))), frame)
	}
	return wire
}

func TestGuardBoundsWholeMessages(t *testing.T) {
	for want, text := range map[string][]byte{
		"over 1024 frames":        framed(make([][]byte, 1025)),
		"over the limit of 65536": framed(slices.Repeat([][]byte{make([]byte, 30000)}, 3)),
		"oversized ZMTP command":  longFrame(flagCommand, 5000),
	} {
		err := play(append(ready("DEALER"), text...), false, func(socket, [][]byte) { t.Error("delivered") })
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// exhausted is a port whose process has no file descriptors for one second.
type exhausted struct {
	net.Listener
	until time.Time
	tries int
}

func (e *exhausted) Accept() (net.Conn, error) {
	if e.tries++; e.tries > 1000 || time.Now().After(e.until) {
		return nil, net.ErrClosed
	}
	return nil, syscall.EMFILE
}

func TestAcceptPausesAfterAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := &exhausted{until: time.Now().Add(time.Second)}
		(&listener{port: port}).accept()
		if port.tries < 2 || port.tries > 20 {
			t.Errorf("tried to accept %d times in a second", port.tries)
		}
	})
}

// calm is the mock without its cells that block or panic.
type calm struct{ *mock }

func (calm) Execute(_ context.Context, cell Cell, out Output) error {
	out.Stream(Stdout, cell.Code)
	return nil
}

func (calm) Inspect(code string, cursor int) Data { return Data{"text/plain": code[:cursor]} }

// FuzzWire feeds bytes through the framing, the codec and, with signing off so
// that the fuzzer gets that far, every handler.
func FuzzWire(f *testing.F) {
	for kind, content := range map[string]string{
		"execute_request":  `{"code":"print a","user_expressions":{"a":"value 1"}}`,
		"complete_request": `{"code":"é a","cursor_pos":2}`,
		"history_request":  `{"hist_access_type":"search","pattern":"a*","n":2}`,
	} {
		f.Add(slices.Concat(ready("DEALER"), command("\x04PING\x00\x00"), framed(signed("", `{"msg_type":"`+kind+`"}`, "{}", "{}", content))), false)
	}
	f.Add(append(ready("SUB"), 0, 1, 1), true)
	f.Fuzz(func(t *testing.T, text []byte, publish bool) {
		s, _ := newServer(connection{}, calm{&mock{}}, Config{Log: slog.New(slog.DiscardHandler)})
		var delivered [][][]byte
		if play(text, publish, func(_ socket, frames [][]byte) { delivered = append(delivered, frames) }) == nil {
			t.Fatal("the conversation outlived its input")
		}
		for _, frames := range delivered {
			if publish {
				s.iopub.welcome(&listener{}, frames)
			} else if m, err := s.codec.decode(frames); err == nil {
				_, _ = s.answer(t.Context(), &request{message: m}, true) // an error is a fair answer; a panic is not
			}
		}
	})
}
