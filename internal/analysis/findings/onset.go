package findings

import "github.com/klog2otel/klog2otel/internal/analysis/load"

// Onset returns how the traffic changed when the most harmful finding began, or
// nil if there is none or the logs cannot tell.
func (d *Diagnosis) Onset() *load.Onset {
	if len(d.Findings) == 0 || len(d.Findings[0].Periods) == 0 {
		return nil
	}
	first := d.Findings[0].Periods[0]
	return d.Load.Onset(first.Start, first.End)
}
