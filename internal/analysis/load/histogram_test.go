package load_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/evidence"
)

func TestPercentilesAreWithinTheStatedError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var h load.Histogram
		lengths := make([]time.Duration, 1+random.IntN(500))
		for i := range lengths {
			lengths[i] = time.Duration(math.Exp(random.Float64() * 32)) // up to a day
			h.Add(lengths[i])
		}
		slices.Sort(lengths)
		for _, percent := range []int{1, 50, 90, 99, 100} {
			want := lengths[int(math.Ceil(float64(percent*len(lengths))/100))-1]
			got := time.Duration(h.Percentile(percent))
			if (got-want).Abs() > max(want/125, time.Microsecond) || percent == 100 && got != want {
				t.Fatalf("p%d of %d is %v, want %v", percent, len(lengths), got, want)
			}
		}
	}
}

func TestUntimedRequestsHaveARankAndNoLength(t *testing.T) {
	var h load.Histogram
	for range 96 {
		h.Add(evidence.Untimed)
	}
	for range 4 {
		h.Add(2 * time.Second)
	}
	if median, p99 := h.Percentile(50), h.Percentile(99); median.String() != "<500ms" || p99.String() != "2.00s" {
		t.Errorf("median %v, p99 %v", median, p99)
	}
	if text, _ := load.Quick.MarshalJSON(); string(text) != "null" {
		t.Errorf("JSON has %s", text)
	}
}
