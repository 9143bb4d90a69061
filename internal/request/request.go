// Package request has the typed facts of one slow or failed request: who sent
// it, what it asked for, how it ended, and what it waited for.
//
// The facts are worked out once from a finished trace, by [Of]. All analysis
// reads them, so no other package needs to know which attribute holds what.
package request

import (
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// Facts describe one trace. Most traces are requests, and Origin tells the rest apart.
type Facts struct {
	Origin Origin
	// Start is when the request arrived, which can be before its root span began.
	Start, End time.Time

	File    string
	Line    int
	Process *source.Process // shared with other facts, and never nil
	ID      trace.TraceID
	AuditID string

	// Operation is the root span's name, such as "Patch pods/status".
	Operation string
	// Handler is the first word of a request's Operation: Get, List, Create and so on.
	Handler string
	Target  kube.Target
	// Client is the program in the user agent, without its version.
	Client, User string
	// Impersonator is who sent the request as User, if that was someone else.
	Impersonator string
	// PriorityLevel is known only from "HTTP" lines.
	PriorityLevel string

	// Status is 0 if the logs do not give it. Error is empty unless the trace failed.
	Status int
	Error  string

	// Waits divide the whole time by cause, the largest first.
	Waits []Wait
	// Webhooks are the calls to admission and conversion webhooks.
	Webhooks []WebhookCall
	// AuditWrite is the time that writing audit events took, where the logs give it.
	AuditWrite time.Duration

	// LongRunning marks a watch or the like, whose length says nothing about the server.
	LongRunning bool
	// QuickFailure marks a request that is a trace for failing, and was not slow.
	QuickFailure bool
	// Unfinished marks a request whose end is not in the logs. It took at least until End.
	Unfinished bool
	// WebhookFailedOpen says that a webhook failed, and the request went on without it.
	WebhookFailedOpen bool
	// Proxied says that an aggregated API server answered.
	Proxied bool
	// LargeResponse says that making a list's response took the time, and not sending it.
	LargeResponse bool
	// WholeListFrom is the cache or etcd, if the block of a list with no limit and no version shows which served it.
	WholeListFrom spans.Cause
	// HasEvents says that a line such as a timeout was joined to the root span.
	HasEvents bool

	// HasBlock says that the server printed a Trace block, which shows any slow call to storage.
	HasBlock bool
	// HasAuditLatency says that the audit event has latency annotations, which time every read from etcd.
	HasAuditLatency bool
	// FiltersTimed says that authentication, the queue and authorization were all
	// timed or short. Time with no known cause then went by inside the handler.
	FiltersTimed bool

	// Findings are those that harmed the request, its main one first. The diagnosis sets them.
	Findings []FindingTag
	// SentAs has the ids under which the root went out, after any shift. It is zero if the filter left it out.
	SentAs spans.Link
}

// A FindingTag names a finding.
type FindingTag struct{ ID, Kind, Culprit string }

// An Origin says what started the work that a trace shows.
type Origin uint8

// The origins.
const (
	FromClient   Origin = iota // a request
	Background                 // a controller's work, or the API server's own
	DatabaseCall               // a call in etcd's or kine's log that no known request made
)

// A Wait is the time that one cause took.
type Wait struct {
	Cause spans.Cause
	Took  time.Duration
	// Start and End are when the request first and last waited for the cause. They
	// are the whole request's where the logs say how long it waited, but not when.
	Start, End time.Time
}

// A WebhookCall is one call to a webhook, or the audit log's total for several.
type WebhookCall struct {
	// Name is empty for a conversion webhook, and where the logs do not name the one that took the time.
	Name string
	// OneOf has the names, with commas between, if the time is a total over those.
	OneOf      string
	Conversion bool
	// Outgoing is false for the block that a call printed, if no request could be joined to it.
	Outgoing bool
	Took     time.Duration
	Error    string
}

// Detach copies the strings that are parts of a block's text, so that facts
// which outlive their trace do not keep that text in memory.
func (f *Facts) Detach() {
	t := &f.Target
	for _, text := range [...]*string{
		&f.AuditID, &f.Operation, &f.Handler, &f.Client, &f.Error,
		&t.Group, &t.Namespace, &t.Resource, &t.Name, &t.Subresource,
	} {
		*text = strings.Clone(*text)
	}
	for i := range f.Webhooks {
		call := &f.Webhooks[i]
		call.Name, call.Error = strings.Clone(call.Name), strings.Clone(call.Error)
	}
}

// Duration returns the time from the request's arrival to its end.
func (f *Facts) Duration() time.Duration { return f.End.Sub(f.Start) }

// Failed reports whether the work failed as a whole.
func (f *Facts) Failed() bool { return f.Error != "" }

// IsRead reports whether the request was a get, a list or a watch.
func (f *Facts) IsRead() bool { return kube.MethodOf(f.Handler) == "GET" }

// Cause returns the cause that took the most time.
func (f *Facts) Cause() spans.Cause {
	if len(f.Waits) == 0 {
		return spans.Unknown
	}
	return f.Waits[0].Cause
}

// TimeIn returns how long the request waited for any of the causes.
func (f *Facts) TimeIn(causes ...spans.Cause) (total time.Duration) {
	for _, w := range f.Waits {
		for _, cause := range causes {
			if w.Cause == cause {
				total += w.Took
			}
		}
	}
	return total
}

// BeforeHandler are the causes that come before a request's handler, in the server's order.
var BeforeHandler = []spans.Cause{spans.Authentication, spans.Queue, spans.Authorization}
