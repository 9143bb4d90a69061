package links

import (
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/spans"
)

func TestLinks(t *testing.T) {
	start := time.Unix(6030, 0)
	var all Traces
	if got := all.Links("http://ui", start); got != "" {
		t.Errorf("no traces give %q", got)
	}
	resource := attribute.NewSet(attribute.String("service.name", "a&b"))
	add := func(id byte, name string, took time.Duration, attributes ...attribute.KeyValue) {
		all.Add(&spans.Trace{ID: trace.TraceID{id}, Root: &spans.Span{
			Name: name, Start: start, End: start.Add(took), Resource: &resource, Attributes: attributes,
		}})
	}
	add(1, "Watch", 5*time.Minute, spans.KeyLongRunning.Bool(true))
	add(2, "Get \x1b[2J", 900*time.Millisecond)
	add(3, "List", 600*time.Millisecond)

	want := `Slowest (Get \x1b[2J, 900ms): http://ui/trace/02000000000000000000000000000000
Search: http://ui/search?end=6360000000&limit=1500&lookback=custom&service=a%26b&start=6000000000
`
	if got := all.Links("http://ui", start.Add(6*time.Minute)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := all.Links("http://ui", start.Add(time.Hour)); !strings.Contains(got, "--shift now") {
		t.Errorf("old traces give no advice for Tempo:\n%s", got)
	}
}
