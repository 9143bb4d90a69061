package stats

import "github.com/klog2otel/klog2otel/spans"

// A Timeline cuts the time from a Summary's Start to its End into equal steps.
type Timeline struct {
	Step Length

	// Waiting is how many requests waited for a cause during each step. A wait
	// of under a tenth of a request's time is left out.
	Waiting map[spans.Cause][]int
	Peak    int

	// Stalled is the cause of a stall during each step, or "".
	Stalled []spans.Cause
}

// Timeline returns one of so many steps.
func (s *Summary) Timeline(steps int) Timeline {
	c, whole := s.collector, between(s.Start, s.End)
	t := Timeline{Step: whole.length() / Length(steps), Waiting: map[spans.Cause][]int{}, Stalled: make([]spans.Cause, steps)}
	step := func(at int64) int {
		return min(max(int(float64(at-whole.from)/float64(max(whole.to-whole.from, 1))*float64(steps)), 0), steps-1)
	}
	changes := make([][]int, len(c.causes.All))
	for i := range changes {
		changes[i] = make([]int, steps+1)
	}
	for _, w := range c.waits {
		if s.counts(&c.records[w.record]) {
			changes[w.cause][step(w.from)]++
			changes[w.cause][step(w.to)+1]--
		}
	}
	for cause, waiting := range changes {
		for i := range steps {
			waiting[i+1] += waiting[i]
			t.Peak = max(t.Peak, waiting[i])
		}
		t.Waiting[c.cause(uint16(cause))] = waiting[:steps]
	}
	for _, stall := range s.Stalls {
		for i := step(stall.during.from); i <= step(stall.during.to) && stall.during.overlap(whole) > 0; i++ {
			t.Stalled[i] = stall.Cause
		}
	}
	return t
}
