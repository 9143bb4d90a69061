// Package stats says where the time of a log's slow requests went, and when.
//
// A [Collector] takes traces and keeps a few numbers for each. Its [Summary] is
// plain values, for any view to draw. The terms:
//
//   - A request is a trace that a client asked for. Any other trace is background.
//   - A [Stall] is three or more traces that waited for one cause at the same time.
//   - An [Episode] is a run of stalls that are less than a minute apart.
package stats

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// A Collector takes traces in any order. Set its fields before the first.
type Collector struct {
	By      attribute.Key // to group by, if not empty
	Slowest int           // how many to name; 0 is all

	requests, background population
	longRunning          int

	records  []record
	waits    []wait
	webhooks tally
	causes   Names
	leases   Names

	addresses Names
	dialled   map[uint16]int // for each address, the traces that failed to reach it

	stretches []kube.Stretch // reused
}

// A population is the clients' requests, or the blocks that no handler printed.
type population struct {
	count, errors, failedOpen   int
	extent                      interval
	byCause                     []Length
	operations, clients, groups tally
	slowest                     Slowest[Request]
}

// A record is what is kept of every trace.
type record struct {
	interval
	id                     trace.TraceID
	client, lease          uint16
	isRequest, isRead      bool
	failed, failedForLease bool
}

// A wait is the time from when a block first waited for a cause to when it last did.
type wait struct {
	interval
	record int32
	cause  uint16
	isMain bool // no cause took more of the block's time
}

// Add counts a trace. Those that are not long-running are numbered from 0, for
// [Summary.StallOf]; the others get -1.
func (c *Collector) Add(t *spans.Trace) (number int) {
	if t.IsLongRunning() {
		c.longRunning++
		return -1
	}
	r := record{interval: between(ArrivalOf(t), t.Root.End), isRequest: t.IsRequest(), failed: t.Failed()}
	if CauseOf(t) == spans.Unknown { // a stall may list it as inferred
		r.id = idOf(t)
	}
	p, length := &c.background, Length(t.Duration())
	if r.isRequest {
		p = &c.requests
		r.client = p.clients.add(ClientOf(t), length, r.failed)
		r.isRead = kube.MethodOf(kube.HandlerName(t.Root)) == "GET"
	}
	if p.count++; p.count == 1 {
		p.extent = r.interval
	}
	p.extent = p.extent.hull(r.interval)
	p.operations.add(t.Root.Name, length, r.failed)
	if c.By != "" {
		for _, value := range valuesOf(t, c.By) {
			p.groups.add(value, length, r.failed)
		}
	}
	if r.failed {
		p.errors++
		c.addUnreachable(t.Root.Error)
		if lease := LeaderLease(t.Root); lease != "" && r.isRequest {
			r.lease, r.failedForLease = c.leases.Number(lease), true
		}
	}
	if FailedOpen(t) {
		p.failedOpen++
	}
	c.addWebhooks(t.Root)
	c.addCauses(p, t, r.interval)
	p.slowest.N = c.Slowest
	p.slowest.Add(t, c.describe)
	c.records = append(c.records, r)
	return len(c.records) - 1
}

func (c *Collector) addUnreachable(message string) {
	if address := kube.Unreachable(message); address != "" {
		if c.dialled == nil {
			c.dialled = map[uint16]int{}
		}
		c.dialled[c.addresses.Number(address)]++
	}
}

func (c *Collector) addWebhooks(s *spans.Span) {
	if s.Kind == trace.SpanKindClient && kube.IsWebhook(s) {
		c.webhooks.add(s.Attribute(spans.KeyWebhook).AsString(), Length(s.Duration()), s.Error != "")
	}
	for _, child := range s.Children {
		c.addWebhooks(child)
	}
}

func (c *Collector) addCauses(p *population, t *spans.Trace, whole interval) {
	c.stretches = c.stretches[:0]
	for i, share := range t.Causes {
		cause := c.causes.Number(string(share.Cause))
		for int(cause) >= len(p.byCause) {
			p.byCause = append(p.byCause, 0)
		}
		p.byCause[cause] += Length(share.Duration)

		w := wait{interval: whole, record: int32(len(c.records)), cause: cause, isMain: i == 0}
		switch part := Length(share.Duration) / whole.length(); {
		case part < 0.1 && !w.isMain:
			continue
		case part < 0.98:
			w.interval = c.whenWaiting(t, share.Cause, whole)
		}
		c.waits = append(c.waits, w)
	}
}

// whenWaiting returns the part of the whole request in which it waited for a cause.
func (c *Collector) whenWaiting(t *spans.Trace, cause spans.Cause, whole interval) interval {
	start := t.Root.Start
	if start.UnixMicro() > whole.from && cause == spans.Queue {
		return interval{whole.from, start.UnixMicro()}
	}
	if len(c.stretches) == 0 {
		c.stretches = kube.AppendTimeline(c.stretches, t.Root)
	}
	from, to := time.Duration(-1), time.Duration(0)
	for _, s := range c.stretches {
		if s.Cause != cause {
			continue
		}
		if to = s.To; from < 0 {
			from = s.From
		}
	}
	if from < 0 { // an audit log's figures say how long, but not when
		return whole
	}
	return between(start.Add(from), start.Add(to))
}

// describe is for the trace that is about to get the next record.
func (c *Collector) describe(t *spans.Trace) Request {
	r := RequestOf(t)
	r.number = len(c.records)
	return r
}
