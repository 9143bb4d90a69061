package compare

import (
	"errors"
	"iter"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/pipeline/batch"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/spans"
)

// A Side of a comparison.
type Side int

// The two sides.
const (
	Before Side = iota
	After
)

// A Collector takes the logs of both sides. The zero value is ready.
type Collector struct {
	requests, background population
	names                stats.Names

	sides [2]collected
	split *filter.Moment // if the sides are of one log, whose findings are Before's
}

// collected is all of one side but the lengths of its slow requests.
type collected struct {
	stalls        stats.Collector
	traffic       load.Collector
	findings      findings.Collector
	quickFailures int
	chosen        []findings.Ref
	// The first and last arrivals show a split at a time of day that comes twice.
	first, last time.Time
}

func (s *collected) arrive(at time.Time) {
	if s.first.IsZero() || at.Before(s.first) {
		s.first = at
	}
	if at.After(s.last) {
		s.last = at
	}
}

// Add counts a trace that the filter chose, unless it is long-running.
func (c *Collector) Add(side Side, t *spans.Trace) {
	if t.IsLongRunning() {
		return
	}
	s := &c.sides[side]
	s.stalls.Slowest = 1 // since 0 would keep all
	s.stalls.Add(t)
	s.arrive(t.Root.Start)
	s.chosen = append(s.chosen, findings.RefOf(t))
	switch {
	case t.Root.Attribute(spans.KeyQuickFailure).AsBool():
		s.quickFailures++
	case t.IsRequest():
		c.requests.add(side, t, &c.names)
	default:
		c.background.add(side, t, &c.names)
	}
}

// Read takes one side from a reading. Ranging over traces must make its pass.
func (c *Collector) Read(side Side, r *batch.Reading, traces iter.Seq[*spans.Trace]) {
	s := &c.sides[side]
	s.traffic.Filter, r.NoIDs = r.Filter, true
	r.Observer = r.Observer.And(s.diagnosing()).And(engine.Observer{Traffic: s.traffic.Add})
	for t := range traces {
		c.Add(side, t)
	}
}

func (s *collected) diagnosing() engine.Observer {
	return engine.Observer{Trace: s.findings.AddTrace, Event: s.findings.AddEvent, Traffic: s.findings.AddTraffic}
}

// ReadSplit is [Collector.Read] for both sides: the requests that began before a
// moment, and the rest. It fails if the moment comes on several of the log's days.
func (c *Collector) ReadSplit(split *filter.Moment, r *batch.Reading, traces iter.Seq[*spans.Trace]) error {
	c.split, c.sides[Before].traffic.Filter, c.sides[After].traffic.Filter = split, r.Filter, r.Filter
	r.NoIDs = true
	r.Observer = r.Observer.And(c.sides[Before].diagnosing()).And(engine.Observer{Traffic: func(t *evidence.Traffic) {
		for i := range t.Samples {
			sample, start := t.Samples[i:i+1], load.StartOf(&t.Samples[i])
			s := &c.sides[c.sideOf(start)]
			s.traffic.Add(&evidence.Traffic{Log: t.Log, Samples: sample})
			if !sample[0].IsLongRunning && (r.Filter == nil || r.Filter.MatchTime(start)) {
				s.arrive(start)
			}
		}
	}})
	for t := range traces {
		c.Add(c.sideOf(t.Root.Start), t)
	}
	if after := c.sides[After].first; !after.IsZero() && c.sides[Before].last.After(after) {
		return errors.New("the log spans several days: give a date with the time")
	}
	return nil
}

func (c *Collector) sideOf(start time.Time) Side {
	if c.split.After(start) {
		return Before
	}
	return After
}
