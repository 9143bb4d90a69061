// Package chaos tests follow against all that a node does to its logs and to the
// process that reads them.
package chaos

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/klog2otel/klog2otel/internal/source/state"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

// A Plan sizes a run. The seed fixes the log and the order of the mishaps, but not
// where the follower is when each strikes.
type Plan struct {
	Program string // klog2otel
	Seed    uint64
	Blocks  int
	Mishaps int           // of each kind
	Pause   time.Duration // between two of them, on average
}

type world struct {
	Plan
	t        testing.TB
	random   *rand.Rand
	requests Requests
	node     Node
	intact   Node  // gets the same requests, and no mishap
	rest     Lines // of a request that is half written

	receiver      *otlptest.Receiver
	follower      *exec.Cmd
	state, stderr string // paths

	// How many more mishaps the follower and the receiver stay down for, or 0 while they are up.
	followerDown, receiverDown int
}

// Run writes an API server's log, its audit log and etcd's log while it rotates
// and compresses them, restarts the containers, kills the follower and stops the
// receiver. In the end the receiver must have just the spans that replay makes of
// the same logs, each in one piece.
func Run(t testing.TB, plan Plan) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be renamed")
	}
	var got, want ledger
	var batches atomic.Int64
	w := &world{
		Plan: plan, t: t, random: rand.New(rand.NewPCG(plan.Seed, 1)),
		requests: Requests{Random: rand.New(rand.NewPCG(plan.Seed, 2)), Blockless: true},
		node:     NewNode(t), intact: NewNode(t),
		state: filepath.Join(t.TempDir(), "state.json"), stderr: filepath.Join(t.TempDir(), "stderr"),
	}
	w.receiver = (&otlptest.Receiver{Discard: true, Answer: func(r otlptest.Request) (*otlptest.Partial, error) {
		if batches.Add(1)%23 == 0 { // so that later batches overtake this one
			return nil, status.Error(codes.Unavailable, "busy")
		}
		got.record(r)
		return nil, nil
	}}).Start(t)
	w.startFollower()
	t.Cleanup(w.killFollower)
	w.awaitState() // a log that is first looked for in mid-rotation is found too late to join
	w.storm()

	w.replay(&want)
	for deadline := time.Now().Add(2 * time.Minute); len(got.lacks(&want)) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	w.stopFollower()
	said := testlog.Read(t, w.stderr)
	missing, extra := got.lacks(&want), want.lacks(&got)
	complained := strings.Contains(said, "level=ERROR") || strings.Contains(said, "block ")
	if len(missing)+len(extra)+got.conflicts > 0 || len(want.spans) < plan.Blocks || complained {
		first := func(spans []string) string { return strings.Join(spans[:min(len(spans), 20)], "\n") }
		t.Logf("missing:\n%s\nextra:\n%s", first(missing), first(extra))
		t.Fatalf("seed %d: of %d spans, %d are missing; %d are extra and %d conflict. The follower said:\n%s",
			plan.Seed, len(want.spans), len(missing), len(extra), got.conflicts, said)
	}
	// Logs that did not join would agree as well.
	if want.joined < plan.Blocks/2 {
		t.Errorf("only %d of etcd's calls are in a request's trace", want.joined)
	}
	t.Logf("seed %d: %d blocks, %d spans, %d of them sent again",
		plan.Seed, w.requests.Blocks, len(want.spans), got.received-len(want.spans))

	// A follower that read everything again at each start would pass the check above, but not this one.
	before := got.received
	w.startFollower()
	w.stopFollower()
	if got.received > before {
		t.Errorf("after a clean stop, %d spans were sent again", got.received-before)
	}
}

func (w *world) storm() {
	script := slices.Repeat([]func(){
		w.rotate, w.rotateAndWriteLate, w.compress, w.restartContainer, w.crashFollower, w.stopReceiver,
		w.disturbAuditLog, w.disturbEtcdLog,
	}, w.Mishaps)
	w.random.Shuffle(len(script), func(i, j int) { script[i], script[j] = script[j], script[i] })
	for i, mishap := range script {
		const bursts = 4
		for burst := range bursts {
			w.writeUntil(w.Blocks * (i*bursts + burst + 1) / (len(script) * bursts))
			time.Sleep(time.Duration(w.random.Int64N(int64(2 * w.Pause / bursts))))
		}
		w.recover(1)
		mishap()
	}
	w.finishRequest()
	w.recover(len(script))
}

// writeUntil writes requests until the log has that many blocks, and breaks off the last at a random byte.
func (w *world) writeUntil(blocks int) {
	var server, audit, etcd strings.Builder
	for first := true; first || w.requests.Blocks < blocks; first = false {
		r := w.next()
		cut := w.random.IntN(r.Cuttable)
		server.WriteString(w.rest.APIServer + r.APIServer[:cut])
		audit.WriteString(w.rest.Audit)
		etcd.WriteString(w.rest.Etcd)
		w.rest = Lines{r.APIServer[cut:], r.Audit, r.Etcd}
	}
	w.node.write(Lines{server.String(), audit.String(), etcd.String()})
}

func (w *world) next() Request {
	// A call for no request waits a minute for one. The log's clock must pass
	// that before the log ends, or the test would wait it out.
	const blocksInTwoMinutes = 1200
	w.requests.Background = w.requests.Blocks < w.Blocks-blocksInTwoMinutes
	r := w.requests.Next()
	w.intact.write(r.Lines)
	return r
}

func (w *world) writeMore() {
	w.writeUntil(0)
	time.Sleep(w.Pause / 8)
}

func (w *world) finishRequest() {
	w.node.write(w.rest)
	w.rest = Lines{}
}

func (w *world) rotate() { w.node.APIServer.Rotate(w.writeMore) }

func (w *world) rotateAndWriteLate() {
	old, err := os.OpenFile(w.node.APIServer.Rotate(w.finishRequest), os.O_WRONLY|os.O_APPEND, 0)
	must(w.t, err)
	w.writeMore()
	time.Sleep(time.Duration(w.random.Int64N(int64(2 * w.Pause))))
	late := w.next()
	_, err = old.WriteString(late.APIServer)
	must(w.t, err)
	must(w.t, old.Close())
	w.node.write(Lines{Audit: late.Audit, Etcd: late.Etcd})
}

func (w *world) disturbAuditLog() {
	w.node.Audit.Rotate()
	if w.random.IntN(2) == 0 {
		w.node.Audit.Compress(w.writeMore)
	}
}

func (w *world) disturbEtcdLog() {
	switch w.node.Etcd.Rotate(w.writeMore); w.random.IntN(3) {
	case 0:
		w.node.Etcd.Compress(w.writeMore)
	case 1:
		w.node.Etcd.Restart()
	}
}

// compress also deletes the files that the state calls finished, so that the file system reuses their inodes.
func (w *world) compress() {
	var saved state.State
	if text, err := os.ReadFile(w.state); err == nil {
		must(w.t, json.Unmarshal(text, &saved))
	}
	for _, log := range saved.Logs {
		for _, f := range log.Files {
			if f.Finished && f.Acknowledged == f.Length && strings.HasSuffix(f.Path, ".gz") {
				must(w.t, os.RemoveAll(f.Path))
			}
		}
	}
	w.rotate()
	w.node.APIServer.Compress(w.writeMore)
}

func (w *world) restartContainer() {
	w.finishRequest()
	w.node.APIServer.Restart()
}

func (w *world) crashFollower() {
	if w.followerDown > 0 { // it is killed while it starts
		w.startFollower()
		time.Sleep(time.Duration(w.random.Int64N(int64(w.Pause))))
	}
	w.killFollower()
	w.followerDown = 1 + w.random.IntN(4)
}

func (w *world) stopReceiver() {
	if w.receiverDown > 0 {
		w.receiver.Start(w.t)
		w.writeMore()
	}
	w.receiver.Stop()
	w.receiverDown = 1 + w.random.IntN(3)
}

// recover counts that many mishaps as past, and restarts whatever has been down long enough.
func (w *world) recover(mishaps int) {
	if w.followerDown > 0 && w.followerDown <= mishaps {
		w.startFollower()
	}
	if w.receiverDown > 0 && w.receiverDown <= mishaps {
		w.receiver.Start(w.t)
	}
	w.followerDown, w.receiverDown = max(0, w.followerDown-mishaps), max(0, w.receiverDown-mishaps)
}
