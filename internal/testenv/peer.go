package testenv

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"
)

// Peer starts a program for a benchmark to be measured against. For each line
// of its input the program does its work once and prints the seconds that took.
// The function returned has it do so.
func Peer(b *testing.B, cmd *exec.Cmd) (once func() float64) {
	b.Helper()
	cmd.Stderr = os.Stderr
	requests, _ := cmd.StdinPipe() // these fail only after Start
	replies, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		requests.Close()
		_ = cmd.Wait() // a failure has shown as a missing reply
	})
	return func() (seconds float64) {
		fmt.Fprintln(requests)
		if _, err := fmt.Fscan(replies, &seconds); err != nil {
			b.Fatalf("%v did not answer: %v", cmd, err)
		}
		return seconds
	}
}

// Race runs our work and a peer's in turns, and reports the best time of each
// and how many times faster ours is.
func Race(b *testing.B, turns int, ours func(), peerName string, peer func() float64) {
	b.Helper()
	ourBest, theirBest := math.Inf(1), math.Inf(1)
	for range turns * b.N {
		theirBest = min(theirBest, peer())
		start := time.Now()
		ours()
		ourBest = min(ourBest, time.Since(start).Seconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1e3*ourBest, "ms")
	b.ReportMetric(1e3*theirBest, peerName+"-ms")
	b.ReportMetric(theirBest/ourBest, "times-faster")
}
