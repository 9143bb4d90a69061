package load

import (
	"fmt"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
)

// eachSecond is one request a second from a client, for some seconds after 1970.
func eachSecond(log evidence.Log, client string, seconds int) *evidence.Traffic {
	t, shape := &evidence.Traffic{Log: log}, &evidence.Shape{Client: client}
	for i := range seconds {
		t.Samples = append(t.Samples, evidence.Sample{Shape: shape, End: int64(i)*1e6 + 5000, Took: time.Millisecond})
	}
	return t
}

func TestTimelineCountsARequestInBothLogsOnce(t *testing.T) {
	var timeline Timeline
	timeline.Add(eachSecond(evidence.AuditLog, "a", 10))
	timeline.Add(eachSecond(evidence.HTTPLines, "a", 10))
	usage, covered := timeline.Between(time.Unix(2, 0), time.Unix(100, 0))
	if got := usage[Sender{Client: "a"}]; got.Requests != 8 || got.Held != 8*time.Millisecond ||
		covered != 8*time.Second {
		t.Errorf("%+v in %v", got, covered)
	}
}

func TestTimelineStaysBoundedAndLosesNothing(t *testing.T) {
	const clients, seconds = 40, 10_000
	var timeline Timeline
	for i := range clients {
		timeline.Add(eachSecond(evidence.AuditLog, fmt.Sprint("client-", i), seconds))
	}
	usage, _ := timeline.Between(time.Unix(0, 0), time.Unix(seconds, 0))
	if got := usage[Sender{Client: "client-3"}].Requests; got != seconds || timeline.cells > maxTimelineCells {
		t.Errorf("%d requests, in %d cells of %v", got, timeline.cells, timeline.Step())
	}
	chart := timeline.Chart(time.Unix(0, 0), time.Unix(seconds-1, 0), 50, 3)
	if len(chart.Lines) != 4 || chart.Lines[0].PerSecond[0] != 1 || chart.Lines[3].PerSecond[0] != clients-3 {
		t.Errorf("%d lines, of which the first is %v", len(chart.Lines), chart.Lines[0])
	}
}
