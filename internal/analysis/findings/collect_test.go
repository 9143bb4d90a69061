package findings_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestPastItsLimitACollectorSaysWhatItLeftOut(t *testing.T) {
	trace := testlog.Traces(t, testlog.Write(testlog.Request{Etcd: 900}))[0]
	var c findings.Collector
	for range findings.MaxRecords + 7 {
		c.AddTrace(trace, false)
	}
	c.AddTrace(trace, true) // there is still room for the chosen
	says(t, c.Diagnose(time.UTC).Limit, "first 500001 slow", "leave out 7 more", "--since")
}

func BenchmarkQuickRequest(b *testing.B) {
	traffic := &evidence.Traffic{Samples: make([]evidence.Sample, 512)}
	var shapes []*evidence.Shape
	for i := range 40 {
		shapes = append(shapes, &evidence.Shape{Client: fmt.Sprint("client-", i%12)})
	}
	var c findings.Collector
	for at := int64(0); b.Loop(); {
		for i := range traffic.Samples {
			at += 500
			traffic.Samples[i] = evidence.Sample{Shape: shapes[i*7%len(shapes)], End: at, Took: 3 * ms, Status: 200}
		}
		c.AddTraffic(traffic)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(traffic.Samples)), "ns/request")
}

func BenchmarkDiagnose(b *testing.B) {
	var requests []testlog.Request
	for i := range 300_000 {
		requests = append(requests, testlog.Request{
			At: 2 * i, Etcd: 3000 - 2*i%2400, Unknown: i % 3 * 1000, Agent: fmt.Sprint("client-", i%12),
			Handler: "Patch",
			Path:    fmt.Sprint("/api/v1/namespaces/shop/configmaps/", i%100),
		})
	}
	var c findings.Collector
	read(b, &c, testlog.Temp(b, "log", testlog.Write(requests...)))
	b.ReportAllocs()
	for b.Loop() {
		again := c
		again.Diagnose(time.UTC)
	}
}
