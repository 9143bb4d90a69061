package chaos

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func (w *world) startFollower() {
	stderr, err := os.OpenFile(w.stderr, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(w.t, err)
	_, err = stderr.WriteString(startMark)
	must(w.t, err)
	// The window outlasts the pauses, in which the logs' clock stands still.
	args := []string{"follow", "--state", w.state, "--endpoint", w.receiver.URL, "--join-window=3s"}
	w.follower = exec.Command(w.Program, append(args, w.node.Patterns()...)...)
	w.follower.Stderr = stderr
	must(w.t, w.follower.Start())
	must(w.t, stderr.Close())
}

func (w *world) awaitState() {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(w.state); err == nil {
			return
		}
	}
	w.t.Fatalf("the follower saved no state:\n%s", testlog.Read(w.t, w.stderr))
}

const startMark = "--- start\n"

func (w *world) killFollower() {
	_ = w.follower.Process.Kill() // it may have been stopped already
	_ = w.follower.Wait()
}

// stopFollower first waits until the follower has begun to handle signals.
func (w *world) stopFollower() {
	starting := func() bool { return strings.HasSuffix(testlog.Read(w.t, w.stderr), startMark) }
	for deadline := time.Now().Add(time.Minute); starting() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	must(w.t, w.follower.Process.Signal(syscall.SIGTERM))
	if err := w.follower.Wait(); err != nil {
		w.t.Fatalf("%v\n%s", err, testlog.Read(w.t, w.stderr))
	}
}

func (w *world) replay(into *ledger) {
	receiver := (&otlptest.Receiver{Discard: true, Answer: func(r otlptest.Request) (*otlptest.Partial, error) {
		into.record(r)
		return nil, nil
	}}).Start(w.t)
	replay := exec.Command(w.Program, "replay", w.intact.APIServer.Path(), w.intact.Audit.Path, w.intact.Etcd.Path(),
		"--strict", "--endpoint", receiver.URL)
	if output, err := replay.CombinedOutput(); err != nil {
		w.t.Fatalf("replay: %v\n%s", err, output)
	}
}
