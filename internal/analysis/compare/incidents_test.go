package compare_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func expect(t *testing.T, what string, logs *compare.Logs, want bool) {
	t.Helper()
	if !logs.IsComparable() || logs.Regression != want {
		t.Errorf("%s: regression is %v (comparable: %v), worse in %q, new: %v",
			what, logs.Regression, logs.IsComparable(), worse(logs), logs.New)
	}
}

// Each recording is set against the healthy one of its cluster, with all their logs
// and with their audit logs alone.
func TestRecordedIncidents(t *testing.T) {
	truths, _ := filepath.Glob(filepath.Join(testlog.Incidents(t), "*", "*", "truth.json"))
	if len(truths) == 0 {
		t.Fatal("no recording was found")
	}
	for _, path := range truths {
		folder := filepath.Dir(path)
		set := filepath.Dir(folder)
		t.Run(filepath.Base(set)+"/"+filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			var truth struct {
				Start, End time.Time
				Faults     []struct{ Kind string }
			}
			if err := json.Unmarshal([]byte(testlog.Read(t, path)), &truth); err != nil {
				t.Fatal(err)
			}
			isFault := truth.Faults[0].Kind != "healthy"
			for _, pattern := range []string{"", "audit.log*"} {
				own, _ := filepath.Glob(filepath.Join(folder, pattern))
				calm := source{path: strings.Replace(own[0], folder, filepath.Join(set, "healthy"), 1)}
				expect(t, "to it "+pattern, compareSources(t, calm, source{path: own[0]}), isFault)
				expect(t, "from it "+pattern, compareSources(t, source{path: own[0]}, calm), false)
			}
			if truth.Start.IsZero() {
				return
			}
			expect(t, "split at the start", splitAt(t, folder, truth.Start), isFault)
			if !isFault {
				middle := truth.Start.Add(truth.End.Sub(truth.Start) / 2)
				expect(t, "split in the middle", splitAt(t, folder, middle), false)
			}
			// A request that began just before the fault can be caught in it.
			quiet := source{folder, filter.Filter{Until: moment(truth.Start.Add(-time.Second))}}
			expect(t, "its quiet start", compareSources(t, source{path: filepath.Join(set, "healthy")}, quiet), false)
		})
	}
}
