package e2e

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/klog2otel/klog2otel/internal/testing/chaos"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

const (
	collectorProgram = "otelcol-klog2otel"
	podFolder        = "kube-system_kube-apiserver-cp-1_5f1c0e6a9b7d4c3e8a2f1b0c9d8e7f6a/kube-apiserver"
)

func collectorExample(name string) string {
	return filepath.Join(testlog.Root(), "examples", "collector", name)
}

// A collector is a running one, built from the manifest.
type collector struct {
	command *exec.Cmd
	metrics string // its own, as a URL
}

// startCollector merges configurations, each an example's name or YAML. Like
// the examples, it takes addresses and folders from the environment.
func startCollector(t testing.TB, configs ...string) collector {
	t.Helper()
	metrics := freeAddress(t)
	host, port, _ := net.SplitHostPort(metrics)
	args := []string{"--feature-gates=stanza.synchronousLogEmitter"}
	for _, config := range append(configs, fmt.Sprintf(
		"service::telemetry::metrics::readers: [{pull: {exporter: {prometheus: {host: %s, port: %s}}}}]", host, port)) {
		if strings.HasSuffix(config, ".yaml") {
			args = append(args, "--config", collectorExample(config))
		} else {
			args = append(args, "--config", "yaml:"+config)
		}
	}
	command, output := start(t, collectorProgram, args...)
	eventually(t, func() error {
		if !strings.Contains(testlog.Read(t, output), "Everything is ready") {
			return errors.New("the Collector has not started")
		}
		return nil
	})
	return collector{command, "http://" + metrics + "/metrics"}
}

// await waits until one of the Collector's own metrics adds up to want.
func (c collector) await(t testing.TB, metric string, want int) {
	t.Helper()
	eventually(t, func() error {
		page, err := get(c.metrics)
		var sum float64
		for line := range strings.Lines(string(page)) {
			var value float64
			if strings.HasPrefix(line, metric) {
				_, _ = fmt.Sscan(line[strings.LastIndexByte(line, ' '):], &value)
			}
			sum += value
		}
		if err == nil && int(sum) != want {
			err = fmt.Errorf("%s is %v, want %d", metric, sum, want)
		}
		return err
	})
}

func (c collector) stop(t testing.TB) {
	t.Helper()
	if err := errors.Join(c.command.Process.Signal(os.Interrupt), c.command.Wait()); err != nil {
		t.Fatal(err)
	}
}

// onNode sets what a Collector on a node needs to know, and returns the
// arguments with which convert describes the same node.
func onNode(t *testing.T, podLogs string) []string {
	t.Setenv("POD_LOGS", podLogs)
	t.Setenv("AUDIT_LOG", filepath.Join(podLogs, "audit.log"))
	t.Setenv("STATE_DIR", t.TempDir())
	t.Setenv("CLUSTER_NAME", "prod")
	t.Setenv("NODE_NAME", "cp-1")
	return []string{"convert", podLogs, "--resource", "k8s.cluster.name=prod", "--resource", "k8s.node.name=cp-1"}
}

// newPod returns a folder of pod logs, and the path of the API server's in it.
func newPod(t *testing.T) (podLogs, log string) {
	podLogs = t.TempDir()
	if err := os.MkdirAll(filepath.Join(podLogs, podFolder), 0o700); err != nil {
		t.Fatal(err)
	}
	return podLogs, filepath.Join(podLogs, podFolder, "0.log")
}

func TestCollectorExamplesAreValid(t *testing.T) {
	onNode(t, t.TempDir())
	for _, name := range []string{"TRACES_ENDPOINT", "GATEWAY_ENDPOINT", "METRICS_ENDPOINT"} {
		t.Setenv(name, "http://"+freeAddress(t))
	}
	unchecked, _ := filepath.Glob(collectorExample("*.yaml"))
	for _, configs := range [][]string{
		{"agent.yaml"}, {"agent.yaml", "rotated.yaml"}, {"agent.yaml", "span-metrics.yaml"},
		{"forwarder.yaml"}, {"gateway.yaml"}, {"gateway.yaml", "span-metrics.yaml"},
	} {
		args := []string{"validate"}
		for _, name := range configs {
			args = append(args, "--config", collectorExample(name))
		}
		if output, err := exec.Command(collectorProgram, args...).CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", configs, err, output)
		}
		unchecked = slices.DeleteFunc(unchecked, func(path string) bool { return slices.Contains(args, path) })
	}
	if !slices.Equal(unchecked, []string{collectorExample("manifest.yaml")}) {
		t.Errorf("not validated: %v", unchecked)
	}
}

func TestCollectorReadsANodesFolderAsConvertDoes(t *testing.T) {
	j := startJaeger(t)
	t.Setenv("TRACES_ENDPOINT", j.grpc)
	converted, _ := klog2otel(t, onNode(t, testlog.Path("forms/node-folder/pods"))...)
	c := startCollector(t, "agent.yaml", "rotated.yaml")
	j.awaitAll(t, converted, describeWithIDs)
	c.await(t, "otelcol_connector_klog2otel_blocks", 31)
	c.await(t, "otelcol_connector_klog2otel_warnings", 0)
}

// The log is cut inside characters, rotated inside a block, and read while the
// backend is down and the agent is restarted.
func TestCollectorAgentFollowsALog(t *testing.T) {
	podLogs, log := newPod(t)
	convert := onNode(t, podLogs)
	backend := new(otlptest.Receiver).Start(t)
	backend.Stop()
	t.Setenv("TRACES_ENDPOINT", backend.URL)
	lines := slices.Collect(strings.Lines(testlog.Read(t, testlog.Path("forms/cri-partial-lines.log"))))
	cut := len(lines) / 2
	for !strings.Contains(lines[cut], `---"`) {
		cut++
	}
	// The pause at the rotation is as long as this machine makes it.
	c := startCollector(t, "agent.yaml", "connectors::klog2otel::max_delay: 1m")
	if err := os.WriteFile(log, []byte(strings.Join(lines[:cut], "")), 0o600); err != nil {
		t.Fatal(err)
	}
	c.await(t, "otelcol_receiver_accepted_log_records", cut)
	if err := errors.Join(os.Rename(log, log+".20260101-000000"), os.WriteFile(log, []byte(strings.Join(lines[cut:], "")), 0o600)); err != nil {
		t.Fatal(err)
	}
	c.await(t, "otelcol_receiver_accepted_log_records", len(lines))
	c.stop(t)

	backend.Start(t)
	startCollector(t, "agent.yaml")
	converted, _ := klog2otel(t, convert...)
	awaitSpans(t, backend, decodeLines(t, converted))
}

func TestCollectorGatewayBehindAForwarder(t *testing.T) {
	var calls atomic.Int64
	metrics := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		calls.Store(callsWithCause(t, request, "webhook"))
	}))
	t.Cleanup(metrics.Close)
	j, gateway := startJaeger(t), freeAddress(t)
	podLogs, log := newPod(t)
	if err := os.WriteFile(log, []byte(testlog.Read(t, testlog.Path("forms/cri-partial-lines.log"))), 0o600); err != nil {
		t.Fatal(err)
	}
	converted, _ := klog2otel(t, onNode(t, podLogs)...)
	t.Setenv("LISTEN", gateway)
	t.Setenv("GATEWAY_ENDPOINT", "http://"+gateway)
	t.Setenv("TRACES_ENDPOINT", j.grpc)
	t.Setenv("METRICS_ENDPOINT", metrics.URL)
	startCollector(t, "gateway.yaml", "span-metrics.yaml", "connectors::span_metrics::metrics_flush_interval: 1s")
	startCollector(t, "forwarder.yaml")

	j.awaitAll(t, converted, describe) // the container operator adds to the resource, and so changes span ids
	var want int64
	for _, span := range decodeLines(t, converted) {
		if cause, ok := span.Attributes().Get("klog.cause"); ok && cause.Str() == "webhook" {
			want++
		}
	}
	eventually(t, func() error {
		if got := calls.Load(); got != want || want == 0 {
			return fmt.Errorf("the metrics count %d spans caused by webhooks, want %d", got, want)
		}
		return nil
	})
}

func TestCollectorJoinsThreeLogs(t *testing.T) {
	requests := chaos.Requests{Random: rand.New(rand.NewPCG(1, 2)), Blockless: true}
	var all chaos.Lines
	for range 100 {
		r := requests.Next()
		all = chaos.Lines{APIServer: all.APIServer + r.APIServer, Audit: all.Audit + r.Audit, Etcd: all.Etcd + r.Etcd}
	}
	podLogs, log := newPod(t)
	etcdLog := strings.ReplaceAll(log, "kube-apiserver", "etcd")
	if err := errors.Join(
		os.WriteFile(log, []byte(all.APIServer), 0o600),
		os.WriteFile(filepath.Join(podLogs, "audit.log"), []byte(all.Audit), 0o600),
		os.MkdirAll(filepath.Dir(etcdLog), 0o700), os.WriteFile(etcdLog, []byte(all.Etcd), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	for _, examples := range [][]string{{"agent.yaml"}, {"gateway.yaml", "forwarder.yaml"}} {
		t.Run(examples[0], func(t *testing.T) {
			converted, _ := klog2otel(t, onNode(t, podLogs)...)
			j, gateway := startJaeger(t), freeAddress(t)
			t.Setenv("LISTEN", gateway)
			t.Setenv("GATEWAY_ENDPOINT", "http://"+gateway)
			t.Setenv("TRACES_ENDPOINT", j.grpc)
			startCollector(t, examples[0], "connectors::klog2otel::max_delay: 10s") // for a busy machine
			for _, shipper := range examples[1:] {
				startCollector(t, shipper)
			}
			j.awaitAll(t, converted, describe)
		})
	}
}

func callsWithCause(t *testing.T, request *http.Request, cause string) (calls int64) {
	body, err := gzip.NewReader(request.Body)
	if err != nil {
		t.Error(err)
		return 0
	}
	wire, _ := io.ReadAll(body) // a Collector that is killed may send half
	metrics, _ := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(wire)
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
			if metric.Name() != "klog2otel.calls" {
				continue
			}
			for _, point := range metric.Sum().DataPoints().All() {
				if labels := point.Attributes().AsRaw(); labels["klog.cause"] == cause && labels["k8s.cluster.name"] == "prod" {
					calls += point.IntValue()
				}
			}
		}
	}
	return calls
}
