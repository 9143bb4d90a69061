//go:build linux

package e2e

import (
	"encoding/hex"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"

	"github.com/klog2otel/klog2otel/internal/testing/chaos"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/repeat"
)

var outage = flag.Duration("outage", 10*time.Minute, "how long BenchmarkFollowBlocks keeps the receiver down")

// A bench is one follower on a node's logs, with a state and metrics.
type bench struct {
	*testing.B
	node     chaos.Node
	requests chaos.Requests
	receiver *otlptest.Receiver
	follower *exec.Cmd
	metrics  string // URL
	size     int    // of the current file

	mutex     sync.Mutex
	written   map[string]time.Time // by trace id, until it is received
	latencies []time.Duration
}

// BenchmarkFollowBlocks takes one process through all phases, so that each inherits
// the memory of those before. docs/performance.md gives the method and the results.
func BenchmarkFollowBlocks(b *testing.B) {
	node := chaos.NewNode(b)
	n := startBench(b, node, node.APIServer.Pattern())
	n.write(time.Minute, 2)
	n.reportLatency("quiet")
	n.write(time.Minute, 200)
	n.reportLatency("busy")

	before, began := n.cpu(), time.Now()
	for range 4 {
		time.Sleep(15 * time.Second)
		n.scrape()
	}
	b.ReportMetric(100*float64(n.cpu()-before)/float64(time.Since(began)), "idle-%core")
	b.ReportMetric(peakMiB(b, n.follower.Process), "peak-MiB-before-outage")

	n.receiver.Stop()
	n.write(*outage, 200)
	b.ReportMetric(peakMiB(b, n.follower.Process), "peak-MiB-after-outage")
	began = time.Now()
	n.receiver.Start(b)
	b.ReportMetric(float64(len(n.received())), "requests-queued")
	b.ReportMetric(time.Since(began).Seconds(), "s-to-catch-up")
	b.ReportMetric(peakMiB(b, n.follower.Process), "peak-MiB-at-end")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkFollowThreeLogs writes 2,000 audit events a second. Every 25 s etcd's
// disk stalls and 281 requests are slow, which is 0.5% of all.
func BenchmarkFollowThreeLogs(b *testing.B) {
	const (
		recorded = 25 * time.Second
		length   = 3 * recorded
		window   = time.Second // the default
	)
	node := chaos.NewNode(b)
	n := startBench(b, node, append(node.Patterns(), "--join-window", window.String())...)
	before, began := n.cpu(), time.Now()

	var writers sync.WaitGroup
	// play writes each entry at its time. Rounds began before the benchmark did,
	// so that the rate is full from the start.
	play := func(entries []repeat.Entry, period time.Duration, write func(text string)) {
		log := repeat.Log{Entries: entries, Period: period}
		log.Shift = began.Sub(repeat.Quiet.Entries(repeat.Audit)[0].Written.Add(recorded)).Truncate(time.Millisecond)
		writers.Go(func() {
			for at, text := range log.Rounds(int((recorded + length) / period)) {
				if at.After(began) && at.Before(began.Add(length)) {
					time.Sleep(time.Until(at))
					write(string(text))
				}
			}
		})
	}
	audit := func(slow bool) []repeat.Entry {
		return slices.DeleteFunc(repeat.Quiet.Entries(repeat.Audit), func(e repeat.Entry) bool { return e.Slow != slow })
	}
	inContainer := func(k *chaos.Kubelet) func(string) {
		return func(text string) { k.Write(time.Now().UTC().Format(time.RFC3339Nano) + " stderr F " + text) }
	}
	fast, auditID := audit(false), regexp.MustCompile(`"auditID":"([^"]+)"`)
	play(fast, (time.Duration(len(fast)) * time.Second / 2000).Truncate(time.Millisecond), node.Audit.Write)
	play(audit(true), recorded, func(text string) {
		n.expect(auditID.FindStringSubmatch(text)[1])
		node.Audit.Write(text)
	})
	play(repeat.Quiet.Entries(repeat.Etcd), recorded, inContainer(node.Etcd))
	play(repeat.Quiet.Entries(repeat.APIServer), recorded, inContainer(node.APIServer))
	for range length / (15 * time.Second) {
		time.Sleep(15 * time.Second)
		n.scrape()
	}
	writers.Wait()

	b.ReportMetric(100*float64(n.cpu()-before)/float64(time.Since(began)), "%core")
	n.reportLatency("delay")
	b.ReportMetric(float64(window.Milliseconds()), "join-window-ms")
	b.ReportMetric(peakMiB(b, n.follower.Process), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

func startBench(b *testing.B, node chaos.Node, more ...string) *bench {
	n := &bench{B: b, node: node, written: map[string]time.Time{}}
	n.requests.Random = rand.New(rand.NewPCG(1, 2))
	n.receiver = (&otlptest.Receiver{Discard: true, Answer: n.receive}).Start(b)
	address, state := freeAddress(b), filepath.Join(b.TempDir(), "state.json")
	args := []string{"follow", "--state", state, "--listen", address, "--endpoint", n.receiver.URL}
	n.follower, _ = start(b, program, append(args, more...)...)
	n.metrics = "http://" + address + "/metrics"
	n.scrape()
	return n
}

func (n *bench) scrape() {
	eventually(n, func() error {
		_, err := get(n.metrics)
		return err
	})
}

// write logs requests at random moments, and rotates as a kubelet does by default.
func (n *bench) write(d time.Duration, perSecond float64) {
	scraped := time.Now()
	for next, end := time.Now(), time.Now().Add(d); next.Before(end); next = next.Add(time.Duration(n.requests.Random.ExpFloat64() / perSecond * float64(time.Second))) {
		time.Sleep(time.Until(next))
		request := n.requests.Next()
		n.expect(request.AuditID)
		n.node.APIServer.Write(request.APIServer)
		if n.size += len(request.APIServer); n.size > 10<<20 {
			n.node.APIServer.Compress(func() {})
			n.node.APIServer.Rotate(func() {})
			n.size = 0
		}
		if time.Since(scraped) > 15*time.Second {
			n.scrape()
			scraped = time.Now()
		}
	}
}

// expect notes that a request is being written.
func (n *bench) expect(auditID string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.written[strings.ReplaceAll(auditID, "-", "")] = time.Now()
}

func (n *bench) receive(request otlptest.Request) (*collectorpb.ExportTracePartialSuccess, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, span := range request.Spans() {
		id := hex.EncodeToString(span.GetTraceId())
		if at, waiting := n.written[id]; waiting {
			n.latencies = append(n.latencies, time.Since(at))
			delete(n.written, id)
		}
	}
	return nil, nil
}

// received waits for all that was written, and returns the latencies in order.
func (n *bench) received() (latencies []time.Duration) {
	eventually(n, func() error {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		if len(n.written) > 0 {
			return fmt.Errorf("%d requests have not arrived", len(n.written))
		}
		latencies, n.latencies = n.latencies, nil
		return nil
	})
	slices.Sort(latencies)
	return latencies
}

func (n *bench) reportLatency(phase string) {
	latencies := n.received()
	for _, percentile := range []int{50, 99} {
		n.ReportMetric(float64(latencies[len(latencies)*percentile/100].Milliseconds()), fmt.Sprintf("%s-p%d-ms", phase, percentile))
	}
}

// cpu sums the time for which the scheduler has run the follower's threads.
func (n *bench) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", n.follower.Process.Pid))
	for _, path := range threads {
		text, _ := os.ReadFile(path)
		var ran time.Duration
		if _, err := fmt.Sscan(string(text), &ran); err != nil {
			n.Fatalf("%s: %v", path, err)
		}
		total += ran
	}
	if total == 0 {
		n.Fatal("the kernel keeps no schedstat")
	}
	return total
}
