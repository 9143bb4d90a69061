// Package findings says why requests were slow, who caused it, and what to do next.
//
// A [Collector] sees all that the logs hold, and its [Diagnosis] has the
// findings. The terms:
//
//   - A record is the few numbers kept of a slow or failed request.
//   - A wait is the part of a record's time that one cause took.
//   - A spell is a run of waits with no pause of more than a few seconds.
//   - A rule looks for one kind of fault, and claims the waits that it explains.
//     Each is in a file of its own, with the reason why its evidence tells the
//     fault from its neighbours. A wait is claimed once, and roots go first.
//   - An echo is a wait that only follows from another fault, as a queue fills
//     behind a slow etcd.
//
// Rules compare kinds, faults and figures, and names only for equality, so that
// pseudonyms change no finding. A log's text is only ever quoted.
package findings

import (
	"net/http"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// MaxRecords is how many slow or failed requests the findings rest on. It holds
// apart for those that the filter chose and for the rest.
const MaxRecords = 500_000

// A Collector takes all that the logs hold, in any order. The zero value is ready.
type Collector struct {
	events events.Log
	// outcomes are what quick requests tell: a conflict, or a webhook that failed open.
	outcomes events.Log
	load     load.Timeline
	servers  servers

	records          records
	chosen, unchosen int
	omitted          int

	// Each table is bounded by itself, so that clients cannot crowd out the rest.
	files, causes, subjects, clients, users, operations, resources, leases stats.Names

	objects objects
}

// conflict is the kind of outcome whose subject is an object that a write lost the race for.
const conflict evidence.Kind = "conflict"

// AddTrace takes every trace, and whether the filter chose it.
func (c *Collector) AddTrace(t *spans.Trace, chosen bool) {
	if !bearsOnServer(t) {
		return
	}
	count := &c.unchosen
	if chosen {
		count = &c.chosen
	}
	if *count == MaxRecords {
		c.omitted++
		return
	}
	*count++
	c.records.add(c.recordOf(t))
}

// AddEvent takes every event.
func (c *Collector) AddEvent(e *evidence.Event) {
	c.events.Add(e)
	if e.Kind == evidence.WebhookFailedOpen || e.Kind == evidence.RequestTimedOut || e.Kind == evidence.EtcdError {
		c.servers.see(events.SourceOf(&e.Entry), between(e.End, e.End))
	}
}

// AddTraffic takes the samples of all requests.
func (c *Collector) AddTraffic(t *evidence.Traffic) {
	c.load.Add(t)
	c.servers.addTraffic(t)
	for i := range t.Samples {
		switch s := &t.Samples[i]; {
		case s.FailedOpen != "":
			c.addOutcome(t, s, evidence.WebhookFailedOpen, s.FailedOpen)
		case s.Status == http.StatusConflict && s.Name != "" && (s.Verb == "update" || s.Verb == "patch"):
			c.addOutcome(t, s, conflict, objectName(s.Resource, s.Namespace, s.Name))
		}
	}
}

func (c *Collector) addOutcome(t *evidence.Traffic, s *evidence.Sample, kind evidence.Kind, subject string) {
	at := time.UnixMicro(s.End)
	c.outcomes.Add(&evidence.Event{
		Entry: evidence.Entry{File: t.File, Line: s.Line, Process: t.Process, Start: at, End: at, Text: s.Operation},
		Kind:  kind, Subject: subject,
	})
}
