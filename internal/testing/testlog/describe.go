package testlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/spans"
)

// Describe spells all of each trace that must not depend on how its log was
// wrapped or ordered, sorted.
func Describe(traces []*spans.Trace) []string {
	all := make([]string, len(traces))
	for i, t := range traces {
		var text strings.Builder
		fmt.Fprintln(&text, t.ID)
		for s := range t.All() {
			fmt.Fprintf(&text, "%q %s %s %s %q %d children", s.Name, s.Kind,
				s.Start.Format(time.RFC3339Nano), s.End.Format(time.RFC3339Nano), s.Error, len(s.Children))
			for _, kv := range s.Attributes {
				fmt.Fprintf(&text, " %s=%q", kv.Key, kv.Value.String())
			}
			text.WriteByte('\n')
		}
		all[i] = text.String()
	}
	slices.Sort(all)
	return all
}

// A Truth is what the API server's built-in tracing reported for one block.
type Truth struct {
	Number          int64            `json:"trace_number"`
	CauseMS         map[string]int64 `json:"cause_ms"`
	WrittenRevision int64            `json:"written_revision"`
	Timed
	Operations []struct {
		Name, UID string
		Timed
	}
}

// Timed is a start and an end, in nanoseconds since 1970.
type Timed struct {
	Start int64 `json:"start_ns"`
	End   int64 `json:"end_ns"`
}

// Truths returns those of a capture, by trace number.
func Truths(t testing.TB, capture string) map[int64]Truth {
	t.Helper()
	truths := map[int64]Truth{}
	for line := range strings.Lines(Read(t, Path("captures/"+capture+"/truth.jsonl"))) {
		var truth Truth
		if err := json.Unmarshal([]byte(line), &truth); err != nil {
			t.Fatal(err)
		}
		truths[truth.Number] = truth
	}
	return truths
}
