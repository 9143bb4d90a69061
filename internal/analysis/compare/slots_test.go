package compare_test

import (
	"slices"
	"testing"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/layout"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestRowsShareASlotExactlyIfTheyAlign(t *testing.T) {
	all := testlog.Traces(t, testlog.Read(t, testlog.Capture("v1.30-v4"))+testlog.Read(t, testlog.Capture("v1.34")))
	var slots compare.Slots
	for i, first := range all {
		a, b := layout.Rows(first), layout.Rows(all[7*i%len(all)])
		inA, inB := slots.Of(a), slots.Of(b)
		slotOf := map[*layout.Row]int{}
		for i := range a {
			slotOf[&a[i]] = inA[i]
		}
		for i := range b {
			slotOf[&b[i]] = inB[i]
		}
		for _, row := range compare.Align(a, b) {
			slot, paired := slotOf[row.Either()], row.A != nil && row.B != nil
			if paired && slotOf[row.B] != slot || paired != (slices.Contains(inA, slot) && slices.Contains(inB, slot)) {
				t.Fatalf("%s has slot %d, among %v and %v", row.Either().Name, slot, inA, inB)
			}
		}
	}
}
