package stats

import (
	"math"

	"github.com/klog2otel/klog2otel/spans"
)

// A Timeline cuts the time from a Summary's Start to its End into equal steps.
type Timeline struct {
	Step Length

	// Waiting is how many requests were waiting for a cause, on average, during
	// each step. A wait of under a tenth of a request's time is left out.
	Waiting map[spans.Cause][]float64
	Peak    float64

	// Stalled is the cause of a stall during each step, or "".
	Stalled []spans.Cause
}

// Timeline returns a timeline with the given number of steps.
func (s *Summary) Timeline(steps int) Timeline {
	c, whole := s.collector, between(s.Start, s.End)
	t := Timeline{
		Step: whole.length() / Length(steps), Waiting: map[spans.Cause][]float64{}, Stalled: make([]spans.Cause, steps),
	}
	// position counts in steps from Start, with a fraction.
	position := func(at int64) float64 {
		return min(max(float64(at-whole.from)/float64(max(whole.to-whole.from, 1)), 0), 1) * float64(steps)
	}
	step := func(at int64) int { return min(int(position(at)), steps-1) }

	for _, cause := range c.causes.All {
		t.Waiting[spans.Cause(cause)] = make([]float64, steps)
	}
	for _, w := range c.waits {
		if !s.counts(&c.records[w.record]) {
			continue
		}
		waiting, from, to := t.Waiting[c.cause(w.cause)], position(w.from), position(w.to)
		for i := math.Floor(from); i < to; i++ {
			waiting[int(i)] += min(to, i+1) - max(from, i)
			t.Peak = max(t.Peak, waiting[int(i)])
		}
	}
	for _, stall := range s.Stalls {
		for i := step(stall.during.from); i <= step(stall.during.to) && stall.during.overlap(whole) > 0; i++ {
			t.Stalled[i] = stall.Cause
		}
	}
	return t
}
