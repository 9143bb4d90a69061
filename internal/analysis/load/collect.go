// Package load describes all of a server's traffic, quick requests included, from
// an audit log or "HTTP" lines.
//
// A [Collector] sums up the requests that a filter chose, and a [Timeline] knows
// when each client sent its own. Both keep counters and no request, and tell apart
// a bounded number of names.
package load

import (
	"net/http"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
)

// Clients choose most names, so each table has at most this many rows and one for
// the rest. An operation's row is the largest, for its histogram.
const (
	maxOperations = 1000
	maxRows       = 5000
	maxRoutes     = 1 << 14
)

// A Collector takes traffic in any order. The zero value counts every request.
type Collector struct {
	Filter *filter.Filter // may be nil

	logs    [2]tally // by evidence.Log
	servers table[listKey, servers]
}

// A tally is of one kind of log, because a server with both has each request in both.
type tally struct {
	seen, chosen, longRunning int
	first, last               int64 // in microseconds since 1970

	routes     map[*evidence.Shape]*route
	operations table[operationKey, operationTally]
	senders    table[Sender, senderTally]
	lists      table[listKey, listTally]
	conflicts  table[conflictKey, int]
}

// A route leads from a shape to its counters, so that a request costs one lookup.
// It is nil for a shape that the filter rejects.
type route struct {
	operation *operationTally // nil for a long-running request
	objective time.Duration
	sender    *senderTally
	list      *listTally // nil unless it is a list with no limit
}

type operationKey struct {
	name, group string
	objective   time.Duration
}

type operationTally struct {
	lengths                     Histogram
	slow, failed, overObjective int
}

type senderTally struct {
	requests, refused, conflicts int
	held                         stats.Length
}

type conflictKey struct{ resource, namespace, name string }

// A table counts what does not fit in it under the zero key.
type table[K comparable, V operationTally | senderTally | listTally | servers | int] map[K]*V

func (t *table[K, V]) row(key K, most int) *V {
	if *t == nil {
		*t = table[K, V]{}
	}
	if (*t)[key] == nil && len(*t) >= most {
		key = *new(K)
	}
	if (*t)[key] == nil {
		(*t)[key] = new(V)
	}
	return (*t)[key]
}

// Add counts a run of requests.
func (c *Collector) Add(traffic *evidence.Traffic) {
	t := &c.logs[traffic.Log]
	t.seen += len(traffic.Samples)
	hasPeriod := c.Filter != nil && (c.Filter.Since != nil || c.Filter.Until != nil)
	for i := range traffic.Samples {
		s := &traffic.Samples[i]
		r, known := t.routes[s.Shape]
		if !known {
			r = c.newRoute(traffic.Log, s.Shape)
		}
		if r != nil && (!hasPeriod || c.Filter.MatchTime(StartOf(s))) {
			t.count(r, s)
		}
	}
}

// StartOf returns when a request arrived.
func StartOf(s *evidence.Sample) time.Time { return time.UnixMicro(s.End).Add(-max(s.Took, 0)) }

func (c *Collector) newRoute(log evidence.Log, shape *evidence.Shape) (r *route) {
	t := &c.logs[log]
	if t.routes == nil || len(t.routes) >= maxRoutes {
		t.routes = map[*evidence.Shape]*route{}
	}
	if c.Filter == nil || c.Filter.MatchShape(log, shape) {
		sender := SenderOf(short(shape.Client), short(shape.User))
		if sender == (Sender{}) {
			sender.Client = stats.None
		}
		r = &route{sender: t.senders.row(sender, maxRows)}
		if !shape.IsLongRunning {
			key := operationOf(shape)
			r.operation, r.objective = t.operations.row(key, maxOperations), key.objective
		}
		if shape.NoLimit {
			r.list = t.lists.row(listOf(shape), maxRows)
		}
	}
	t.routes[shape] = r
	return r
}

func operationOf(shape *evidence.Shape) operationKey {
	key := operationKey{name: short(shape.Operation), objective: objectiveOf(shape)}
	if shape.Verb == "deletecollection" {
		key.name = "DeleteCollection" + strings.TrimPrefix(key.name, "Delete")
	}
	if !kube.IsBuiltIn(shape.Group) {
		key.group = short(shape.Group)
	}
	return key
}

// short bounds a name, and copies it so that it pins no longer text.
func short(name string) string {
	const most = 256
	if len(name) > most {
		return strings.ToValidUTF8(name[:most], "") + "…"
	}
	return strings.Clone(name)
}

func (t *tally) count(r *route, s *evidence.Sample) {
	if t.chosen++; t.chosen == 1 {
		t.first = s.End
	}
	t.first, t.last = min(t.first, s.End), max(t.last, s.End)
	r.sender.requests++
	failed := s.Status >= http.StatusBadRequest && t.countRefusal(r, s)
	if r.operation == nil {
		t.longRunning++
		return
	}
	held := stats.Length(max(s.Took, 0))
	r.sender.held += held
	r.operation.lengths.Add(s.Took)
	if failed {
		r.operation.failed++
	}
	if s.Took >= evidence.Slow {
		r.operation.slow++
		if r.objective > 0 && s.Took > r.objective {
			r.operation.overObjective++
		}
	}
	if r.list != nil && s.Status < http.StatusBadRequest {
		r.list.requests++
		r.list.held += held
	}
}

// countRefusal reports whether the failure was the server's. A health check that
// says "not ready" has done its job, and a create's 409 is "already exists".
func (t *tally) countRefusal(r *route, s *evidence.Sample) (failed bool) {
	failed = s.FailedOnServer(s.Status) && !s.IsProbe
	switch {
	case s.Status == http.StatusTooManyRequests && failed:
		r.sender.refused++
	case s.Status == http.StatusConflict && s.Verb != "create":
		r.sender.conflicts++
		*t.conflicts.row(conflictKey{short(s.Resource), short(s.Namespace), short(s.Name)}, maxRows)++
	}
	return failed
}

// preferred chooses the audit log, which names users, unless its policy left out much.
func preferred(audited, lines int) evidence.Log {
	if 3*audited < 2*lines {
		return evidence.HTTPLines
	}
	return evidence.AuditLog
}
