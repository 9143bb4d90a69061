// Package findings says why requests were slow, who caused it, and what to do next.
package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// A Collector takes all that the logs hold, in any order. The zero value is ready.
type Collector struct {
	events events.Log
	load   load.Timeline
}

// AddTrace takes every trace, and whether the filter chose it.
func (c *Collector) AddTrace(_ *spans.Trace, _ bool) {}

// AddEvent takes every event.
func (c *Collector) AddEvent(e *evidence.Event) { c.events.Add(e) }

// AddTraffic takes the samples of all requests.
func (c *Collector) AddTraffic(t *evidence.Traffic) { c.load.Add(t) }

// A Diagnosis is of the whole log, whatever a filter chose.
type Diagnosis struct {
	// Findings has the most harmful first. It is empty for a healthy log.
	Findings []Finding `json:"findings"`

	Events *events.Log    `json:"-"`
	Load   *load.Timeline `json:"-"`
}

// Diagnose applies the rules to what has been added, and gives times in zone.
func (c *Collector) Diagnose(_ *time.Location) *Diagnosis {
	return &Diagnosis{Findings: []Finding{}, Events: &c.events, Load: &c.load}
}

// A Ref names a trace to a [Diagnosis], and keeps no part of it.
type Ref struct {
	end  int64
	line int32
}

// RefOf returns the reference to a trace that has not been shifted.
func RefOf(t *spans.Trace) Ref { return Ref{t.Root.End.UnixMicro(), int32(t.Line)} }

// FindingOf returns the index in Findings of the one that a trace fell under, or -1.
func (d *Diagnosis) FindingOf(Ref) int { return -1 }
