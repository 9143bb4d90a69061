package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/exporter"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

const (
	fleetSize        = 200
	serversInCluster = 3
)

// A simulatedServer is an API server with a shipper that keeps its lines in
// order and retries.
type simulatedServer struct {
	resource []attribute.KeyValue
	gateway  plogotlp.GRPCClient
}

func simulateServer(t testing.TB, n int, gateway string) simulatedServer {
	connection, err := grpc.NewClient(gateway, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	return simulatedServer{gateway: plogotlp.NewGRPCClient(connection), resource: []attribute.KeyValue{
		attribute.String("k8s.cluster.name", fmt.Sprint("cluster-", n/serversInCluster)),
		attribute.String("k8s.pod.name", fmt.Sprint("kube-apiserver-cp-", n%serversInCluster)),
	}}
}

// ship sends a record for each line of a file, which need have no name. It
// returns how often it was told to retry.
func (s simulatedServer) ship(t testing.TB, file, log string, batchLines int) (retries int64) {
	for lines := range slices.Chunk(strings.Split(strings.TrimSuffix(log, "\n"), "\n"), batchLines) {
		request := plogotlp.NewExportRequest()
		from := request.Logs().ResourceLogs().AppendEmpty()
		for _, kv := range s.resource {
			from.Resource().Attributes().PutStr(string(kv.Key), kv.Value.AsString())
		}
		records := from.ScopeLogs().AppendEmpty().LogRecords()
		for _, line := range lines {
			record := records.AppendEmpty()
			if record.Body().SetStr(line); file != "" {
				record.Attributes().PutStr("log.file.name", file)
			}
		}
		_, err := s.gateway.Export(t.Context(), request)
		for ; status.Code(err) == codes.Unavailable && retries < 1000; retries++ {
			time.Sleep(50 * time.Millisecond)
			_, err = s.gateway.Export(t.Context(), request)
		}
		if err != nil {
			t.Error(err)
			break
		}
	}
	return retries
}

func startGateway(t testing.TB, backend *otlptest.Receiver, changes ...string) (c collector, address string) {
	address = freeAddress(t)
	t.Setenv("GOMEMLIMIT", "280MiB") // as in the example's command
	t.Setenv("LISTEN", address)
	t.Setenv("TRACES_ENDPOINT", backend.URL)
	return startCollector(t, append([]string{"gateway.yaml"}, changes...)...), address
}

// Half of the fleet goes to the example gateway. The other half goes to one with
// no queue, whose backend refuses the first exports and then every tenth, so that
// its senders retry.
func TestFleetOfTwoGatewaysDeliversEveryTrace(t *testing.T) {
	var exports, retries atomic.Int64
	var recovered atomic.Bool
	backends := [2]*otlptest.Receiver{{}, {Answer: func(otlptest.Request) (*collectorpb.ExportTracePartialSuccess, error) {
		if n := exports.Add(1); (n <= 40 || n%10 == 0) && !recovered.Load() {
			return nil, status.Error(codes.Unavailable, "busy")
		}
		return nil, nil
	}}}
	var gateways [2]collector
	var addresses [2]string
	const loadedMachine = "connectors::klog2otel::max_delay: 15s"
	gateways[0], addresses[0] = startGateway(t, backends[0].Start(t), loadedMachine)
	gateways[1], addresses[1] = startGateway(t, backends[1].Start(t), loadedMachine,
		"exporters::otlp_grpc: {sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}")

	captures := []string{"v1.21", "v1.25", "v1.29", "v1.31-json", "v1.34"}
	uuid := regexp.MustCompile(`[0-9a-f]{4}([0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`)
	var want [2][]ptrace.Span
	var shippers sync.WaitGroup
	// Every trace waits for max_delay, so only a second wave meets the refusals.
	waves := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	for n := range fleetSize {
		server := simulateServer(t, n, addresses[n%2])
		log := uuid.ReplaceAllString(testlog.Read(t, testlog.Capture(captures[n%len(captures)])), fmt.Sprintf("%04x$1", n))
		var converted bytes.Buffer
		if err := exporter.WriteJSON(&converted, convert.Traces(strings.NewReader(log), convert.Options{Resource: server.resource})); err != nil {
			t.Fatal(err)
		}
		want[n%2] = append(want[n%2], decodeLines(t, converted.String())...)
		shippers.Go(func() {
			<-waves[2*n/fleetSize]
			retries.Add(server.ship(t, "", log, 20+n%30))
		})
	}
	close(waves[0])
	eventually(t, func() error {
		if exports.Load() == 0 {
			return errors.New("nothing has been exported")
		}
		return nil
	})
	close(waves[1])
	shippers.Wait()
	if retries.Load() == 0 {
		t.Error("no sender was told to retry")
	}
	recovered.Store(true) // shutdown tries only once
	for i, gateway := range gateways {
		gateway.await(t, "otelcol_connector_klog2otel_warnings", 0)
		gateway.await(t, "otelcol_connector_klog2otel_evictions", 0)
		gateway.stop(t)
		awaitSpans(t, backends[i], want[i])
	}
	t.Logf("%d spans, %d retries", len(want[0])+len(want[1]), retries.Load())
}
