package compare

import (
	"math"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
)

// Logs is the comparison of the clients' requests or, if neither side has any,
// of the background blocks. Users script against its JSON.
type Logs struct {
	Regression bool `json:"regression"`

	// New are the findings of After alone, and Gone those of Before alone.
	New  []Finding `json:"new_findings"`
	Gone []Finding `json:"gone_findings"`

	Before Extent `json:"before"`
	After  Extent `json:"after"`

	// These judge the figures of the two extents.
	Frequency    Verdict `json:"frequency"` // of slow requests as a whole
	Errors       Verdict `json:"errors"`
	FailedLeases Verdict `json:"failed_leases"`
	LongestStall Verdict `json:"longest_stall"`

	// Traffic is nil unless both sides have all of it.
	Traffic *Traffic `json:"traffic,omitempty"`
	// Changes are of the slow requests: the significant first, then by the time explained.
	Changes []Change `json:"changes"`

	OfBackground bool `json:"-"`
	Tested       int  `json:"-"` // of the Changes
}

// An Extent is one side as a whole.
type Extent struct {
	// Requests are the slow ones. PerMinute, Start and End run from the first to the last.
	Requests  int       `json:"requests"`
	PerMinute float64   `json:"per_minute,omitempty"` // 0 if they are too few to tell
	Start     time.Time `json:"start,omitzero"`
	End       time.Time `json:"end,omitzero"`

	// Sent counts all requests, if the logs do. Errors then includes quick failures.
	Sent         int          `json:"sent,omitempty"`
	Errors       int          `json:"errors"`
	FailedLeases int          `json:"failed_leases"`
	Stalls       int          `json:"stalls"`
	LongestStall stats.Length `json:"longest_stall_ms"`
	Findings     int          `json:"findings"`

	// From and To take in all traffic too.
	From, To time.Time `json:"-"`
	// Load is nil unless the logs have all traffic.
	Load *load.Summary `json:"-"`
	// Lack is why the side cannot be compared, if it cannot.
	Lack Lack `json:"-"`

	slowest stats.Length
}

// A Lack is what keeps a side from being compared. A gate must not pass on such a side.
type Lack uint8

// The lacks.
const (
	NoLack     Lack = iota
	NoProof         // it has no slow request, and no account of all traffic
	NoRequest       // it has an account of all traffic, and none of that is chosen
	UnknownKey      // the filter names a key that its requests do not have
)

// IsComparable reports whether neither side has a Lack. If one has, the rest says nothing.
func (l *Logs) IsComparable() bool { return l.Before.Lack == NoLack && l.After.Lack == NoLack }

// Logs compares what has been added so far, with times in zone.
func (c *Collector) Logs(zone *time.Location) *Logs {
	loads := [2]*load.Summary{c.sides[Before].traffic.Summary(nil, zone), c.sides[After].traffic.Summary(nil, zone)}
	p := &c.requests
	if p.rows == nil && loads == [2]*load.Summary{} {
		p = &c.background
	}
	found := c.findingsBySide(zone)
	var extents [2]Extent
	for side := range extents {
		extents[side] = c.sides[side].extent(p.extents[side], loads[side], p == &c.background, zone)
		extents[side].Findings, extents[side].Lack = len(found[side]), c.lack(Side(side), extents[side])
	}
	before, after := extents[Before], extents[After]
	l := &Logs{
		Before: before, After: after, OfBackground: p == &c.background,
		New:     onlyIn(found[After], found[Before], after, before),
		Gone:    onlyIn(found[Before], found[After], before, after),
		Traffic: compareTraffic(loads[Before].Measured(), loads[After].Measured()),
	}
	l.judgeExtents()
	l.Changes, l.Tested = p.changes(&c.names, l.Traffic)
	_, hasWorseChange := l.worseChange()
	l.Regression = hasWorseChange || l.Traffic.isWorse() || slices.ContainsFunc(l.New, Finding.matters) ||
		slices.ContainsFunc([]Verdict{l.Frequency, l.Errors, l.FailedLeases, l.LongestStall}, Verdict.IsWorse)
	return l
}

// extent completes one that has the slow requests.
func (s *collected) extent(e Extent, traffic *load.Summary, ofBackground bool, zone *time.Location) Extent {
	if e.Requests > 0 {
		e.Start, e.End = e.Start.In(zone), e.End.In(zone)
	}
	if e.timed() {
		e.PerMinute = math.Round(1000*float64(e.Requests)/e.minutes()) / 1000
	}
	e.From, e.To, e.Load, e.Errors = e.Start, e.End, traffic, e.Errors+s.quickFailures
	if traffic.Proves() {
		if e.Sent = traffic.Covered; e.Requests == 0 || traffic.Start.Before(e.From) {
			e.From = traffic.Start
		}
		if traffic.End.After(e.To) {
			e.To = traffic.End
		}
	}
	summary := s.stalls.Summary(nil, zone)
	for _, lease := range summary.FailedLeases {
		e.FailedLeases += lease.Requests
	}
	for _, stall := range summary.Stalls {
		if stall.Requests > 0 || ofBackground {
			e.Stalls, e.LongestStall = e.Stalls+1, max(e.LongestStall, stats.Length(stall.End.Sub(stall.Start)))
		}
	}
	return e
}

func (c *Collector) lack(side Side, e Extent) Lack {
	// A log with no trace has few keys, so the other side must vouch for the rest.
	if own, other := c.sides[side].traffic.Filter, c.sides[1-side].traffic.Filter; own != nil && other != nil {
		isUnseen := func(key string) bool { return slices.Contains(other.UnseenKeys(), key) }
		if own.LacksKey() || slices.ContainsFunc(own.UnseenKeys(), isUnseen) {
			return UnknownKey
		}
		for i, id := range own.IDs {
			if !id.Matched() && !other.IDs[i].Matched() {
				return NoRequest
			}
		}
	}
	switch {
	case e.Requests > 0 || e.Sent > 0:
		return NoLack
	case e.Load != nil:
		return NoRequest
	}
	return NoProof
}

func (e Extent) minutes() float64 { return max(e.End.Sub(e.Start), time.Second).Minutes() }

// timed reports whether there are enough slow requests to tell how long the log is.
func (e Extent) timed() bool { return e.Requests >= leastSample }
