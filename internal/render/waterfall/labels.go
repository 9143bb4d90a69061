package waterfall

import (
	"github.com/klog2otel/klog2otel/internal/analysis/layout"
	"github.com/klog2otel/klog2otel/internal/words"
)

// EstimateLegend explains the mark that [Length] puts on a row with an estimated start.
const EstimateLegend = "~ the length is from the log, and the start is an estimate"

// FailedOpen labels a request that went on without a webhook's answer.
const FailedOpen = "webhook failed open"

// Length spells how long a row is: after ≤ if that is only a bound, and after ~
// if its start is an estimate.
func Length(row layout.Row) string {
	length := words.Duration(row.Duration())
	if row.IsBound {
		length = "≤" + length
	}
	if row.IsEstimate {
		length = "~" + length
	}
	return length
}

// Event spells a span's event, as in "slow fdatasync ×3 (up to 2.30s) at 1.70s".
// It is not yet safe to print.
func Event(e layout.Event) string {
	line := words.Repeated(e.Name, len(e.At), e.Longest) + " at " + words.Duration(e.At[0])
	for _, more := range []string{e.Subject, e.Message} {
		if more != "" {
			line += ": " + more
		}
	}
	return line
}
