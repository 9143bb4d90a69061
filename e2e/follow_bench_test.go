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
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"

	"github.com/klog2otel/klog2otel/internal/testing/chaos"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
)

var outage = flag.Duration("outage", 10*time.Minute, "how long BenchmarkFollow keeps the receiver down")

// A bench is one follower on a kubelet's log, with a state and metrics.
type bench struct {
	*testing.B
	kubelet  *chaos.Kubelet
	requests chaos.Requests
	receiver *otlptest.Receiver
	follower *exec.Cmd
	metrics  string // URL
	size     int    // of the current file

	mutex     sync.Mutex
	written   map[string]time.Time // by trace id, until it is received
	latencies []time.Duration
}

// BenchmarkFollow takes one process through all phases, so that each inherits
// the memory of those before. docs/performance.md gives the method and the results.
func BenchmarkFollow(b *testing.B) {
	n := startBench(b)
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

func startBench(b *testing.B) *bench {
	n := &bench{B: b, kubelet: chaos.NewKubelet(b, "kube-apiserver"), requests: chaos.Requests{Random: rand.New(rand.NewPCG(1, 2))}, written: map[string]time.Time{}}
	n.receiver = (&otlptest.Receiver{Discard: true, Answer: n.receive}).Start(b)
	address := freeAddress(b)
	n.follower, _ = start(b, program, "follow", n.kubelet.Pattern(), "--state", filepath.Join(b.TempDir(), "state.json"), "--listen", address, "--endpoint", n.receiver.URL)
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
		n.mutex.Lock()
		n.written[strings.ReplaceAll(request.AuditID, "-", "")] = time.Now()
		n.mutex.Unlock()
		n.kubelet.Write(request.APIServer)
		if n.size += len(request.APIServer); n.size > 10<<20 {
			n.kubelet.Compress(func() {})
			n.kubelet.Rotate(func() {})
			n.size = 0
		}
		if time.Since(scraped) > 15*time.Second {
			n.scrape()
			scraped = time.Now()
		}
	}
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
