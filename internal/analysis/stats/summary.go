package stats

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/spans"
)

// A Summary is about the clients' slow requests or, if there are none, about the
// background blocks, or else etcd's calls. Users script against its JSON.
type Summary struct {
	Requests    int `json:"requests"`
	Background  int `json:"background"`
	LongRunning int `json:"long_running"`
	Errors      int `json:"errors"`
	FailedOpen  int `json:"failed_open"` // not among the Errors
	EtcdCalls   int `json:"etcd_calls"`

	QuickFailures      int                 `json:"quick_failures"` // not among the Requests or the Errors
	QuickFailureGroups []QuickFailureGroup `json:"quick_failure_groups"`

	Start   time.Time              `json:"start,omitzero"`
	End     time.Time              `json:"end,omitzero"`
	Total   Length                 `json:"total_ms"`
	ByCause map[spans.Cause]Length `json:"cause_ms"`

	Operations []Group `json:"operations"`
	Webhooks   []Group `json:"webhooks"`
	Clients    []Group `json:"clients"`
	By         string  `json:"by,omitempty"`
	Groups     []Group `json:"groups,omitempty"`

	Stalls       []Stall   `json:"stalls"`   // in order of time
	Episodes     []Episode `json:"episodes"` // the longest stalled first
	FailedLeases []Count   `json:"failed_leases"`
	Unreachable  []Count   `json:"unreachable"` // addresses, from the errors of requests and background blocks
	EtcdWarnings []Warning `json:"etcd_warnings"`
	Slowest      []Request `json:"slowest"`

	// Events has every kind that was logged, the earliest first.
	Events []Logged `json:"events"`

	// SeesAllRequests says that the logs had an account of all traffic, so that no
	// slow request can be missing. The caller sets it.
	SeesAllRequests bool `json:"-"`
	// Unchosen counts the slow traces that a filter left out.
	Unchosen int `json:"-"`

	class     class
	collector *Collector
	zone      *time.Location
	stallOf   []int32               // for each record, an index in Stalls or -1
	inferred  map[int32]spans.Cause // by record
}

// A Request is the few facts that a list shows of a trace. Its Start is [ArrivalOf].
type Request struct {
	TraceID    trace.TraceID `json:"trace_id"`
	AuditID    string        `json:"audit_id"`
	Name       string        `json:"name"`
	Client     string        `json:"client"`
	Start      time.Time     `json:"start"`
	Duration   Length        `json:"duration_ms"`
	Failed     bool          `json:"failed"`
	FailedOpen bool          `json:"failed_open,omitempty"`
	Cause      spans.Cause   `json:"cause"`

	// Inferred is the cause of the stall that a request of unknown cause fell in.
	Inferred spans.Cause `json:"inferred_cause,omitempty"`

	// Root tells apart requests whose client gave them one audit-id.
	Root trace.SpanID `json:"-"`

	number int
}

// Summary sums up the traces added so far, with times in zone. The events must be
// in order of time.
func (c *Collector) Summary(bursts []events.Burst, zone *time.Location) *Summary {
	of := class(max(0, slices.IndexFunc(c.populations[:], func(p population) bool { return p.count > 0 })))
	p := &c.populations[of]
	s := &Summary{
		Requests: c.populations[requests].count, Background: c.populations[background].count,
		EtcdCalls: c.populations[calls].count, LongRunning: c.longRunning, Unchosen: c.unchosen,
		QuickFailures: c.quick.count, QuickFailureGroups: c.quick.groups(), Events: loggedOf(bursts, zone),
		Errors: p.errors, FailedOpen: p.failedOpen, ByCause: map[spans.Cause]Length{},
		Operations: p.operations.groups(), Webhooks: c.webhooks.groups(), Clients: p.clients.groups(),
		By: string(c.By), Groups: p.groups.groups(),
		Slowest: p.slowest.All(),
		class:   of, collector: c, zone: zone,
	}
	if p.count > 0 {
		s.Start, s.End = s.time(p.extent.from), s.time(p.extent.to)
	}
	for _, operation := range s.Operations {
		s.Total += operation.Total
	}
	for cause, length := range p.byCause {
		if length > 0 {
			s.ByCause[c.cause(uint16(cause))] = length
		}
	}
	leases := map[uint16]int{}
	for i := range c.records {
		if r := &c.records[i]; r.failedForLease {
			leases[r.lease]++
		}
	}
	s.FailedLeases = c.leases.counts(leases)
	s.Unreachable = c.addresses.counts(c.dialled)

	s.findStalls()
	s.placeEvents(bursts, p.extent)
	s.findEpisodes()
	for i := range s.Slowest {
		r := &s.Slowest[i]
		r.Start, r.Inferred = r.Start.In(zone), s.InferredCause(r.number)
	}
	return s
}

func (c *Collector) cause(number uint16) spans.Cause { return spans.Cause(c.causes.All[number]) }

func (s *Summary) time(microseconds int64) time.Time { return time.UnixMicro(microseconds).In(s.zone) }

// counts reports whether a record is among those summarised.
func (s *Summary) counts(r *record) bool { return r.isChosen && r.class == s.class }

// Count returns the number of requests, or else of background blocks, or else of etcd's calls.
func (s *Summary) Count() int { return cmp.Or(s.Requests, s.Background, s.EtcdCalls) }

// Causes returns the keys of ByCause, largest share first.
func (s *Summary) Causes() []spans.Cause { return largestFirst(s.ByCause) }

func largestFirst(byCause map[spans.Cause]Length) []spans.Cause {
	return slices.SortedFunc(maps.Keys(byCause), func(a, b spans.Cause) int {
		return cmp.Or(cmp.Compare(byCause[b], byCause[a]), cmp.Compare(a, b))
	})
}

// StallOf returns the index in Stalls of the stall that a trace was in, or -1.
// The number is the one that [Collector.Add] returned.
func (s *Summary) StallOf(number int) int {
	if number < 0 {
		return -1
	}
	return int(s.stallOf[number])
}

// InferredCause returns the cause of the stall that a trace of unknown cause fell in, or "".
// The trace need not have been chosen.
func (s *Summary) InferredCause(number int) spans.Cause { return s.inferred[int32(number)] }
