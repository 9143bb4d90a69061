package load

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
)

// A Summary is of the one log that has most to say. Users script against its JSON.
type Summary struct {
	Source Source `json:"source"`
	// InOtherLog is how many requests the other kind of log has. They are not counted.
	InOtherLog int `json:"in_other_log,omitempty"`

	// CannotApply names the filters that a count of all traffic cannot follow. There
	// are then no Figures, since they would be of other requests than were asked for.
	CannotApply []string `json:"cannot_apply,omitempty"`
	*Figures

	// Covered counts the requests that the other filters chose, less the long-running.
	// Start and End are when the first and the last of all were answered.
	Covered int       `json:"-"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`

	// Onset is of all traffic, whatever the filters.
	Onset      *Onset `json:"onset,omitempty"`
	IsFiltered bool   `json:"-"`
}

// A Source is a kind of log.
type Source string

// The sources.
const (
	AuditLog  Source = "audit-log"
	HTTPLines Source = "http-lines"
)

// Figures describe the chosen requests.
type Figures struct {
	// Latency is of all but the LongRunning.
	Latency
	LongRunning int `json:"long_running"`
	Refused     int `json:"refused"`   // with 429
	Conflicts   int `json:"conflicts"` // with 409

	Operations []Operation   `json:"operations"`      // those that miss their objective first, then by p99
	Senders    []SenderLoad  `json:"senders"`         // by requests
	Lists      []Lists       `json:"unlimited_lists"` // by time held
	Contested  []stats.Count `json:"contested"`       // the objects of the Conflicts
}

// Latency is how long some requests took. The percentiles are a [Histogram]'s.
type Latency struct {
	Requests int `json:"requests"`
	// Untimed requests are only known not to have been slow.
	Untimed int `json:"untimed,omitempty"`
	Slow    int `json:"slow"`
	Errors  int `json:"errors"` // 5xx and 429

	Median Figure `json:"p50_ms"`
	P90    Figure `json:"p90_ms"`
	P99    Figure `json:"p99_ms"`
	Max    Figure `json:"max_ms"`

	Lengths *Histogram `json:"-"`
}

// An Operation is all the requests with one verb for one resource.
type Operation struct {
	Name  string `json:"name"`
	Group string `json:"group,omitempty"` // unless it is one of Kubernetes' own
	Latency

	// Objective is upstream's limit for p99, if it has one. Misses comes from an
	// exact count, and not from P99.
	Objective stats.Length `json:"objective_ms,omitempty"`
	Misses    bool         `json:"misses_objective"`
}

// A SenderLoad is what one [Sender] asked of the server.
type SenderLoad struct {
	Client   string `json:"client"`
	User     string `json:"user,omitempty"`
	Requests int    `json:"requests"` // with the long-running
	// Held is the time that its requests took, less the long-running.
	Held      stats.Length `json:"held_ms"`
	Refused   int          `json:"refused"`
	Conflicts int          `json:"conflicts"`
}

// Summary sums up the traffic, with times in zone. It is nil if the logs have none.
// The onset may be nil.
func (c *Collector) Summary(onset *Onset, zone *time.Location) *Summary {
	log := c.choose()
	t := &c.logs[log]
	if t.seen == 0 {
		return nil
	}
	s := &Summary{
		Source: [...]Source{AuditLog, HTTPLines}[log], InOtherLog: c.logs[1-log].chosen,
		CannotApply: c.beyond(log), Covered: t.chosen - t.longRunning,
		Onset: onset, IsFiltered: c.Filter != nil && !c.Filter.IsZero(),
	}
	if t.chosen > 0 {
		s.Start, s.End = time.UnixMicro(t.first).In(zone), time.UnixMicro(t.last).In(zone)
	}
	if len(s.CannotApply) > 0 {
		s.InOtherLog, s.Onset = 0, nil
		return s
	}
	if len(c.beyond(1-log)) > 0 {
		s.InOtherLog = 0
	}
	s.Figures = &Figures{LongRunning: t.longRunning, Lists: c.listsOf(t), Contested: t.contested()}
	s.addOperations(t)
	s.addSenders(t)
	return s
}

// Measured returns the figures, or nil if there are none or they time no request.
// The summary may be nil.
func (s *Summary) Measured() *Figures {
	if s == nil || s.Covered == 0 {
		return nil
	}
	return s.Figures
}

// Proves reports whether the logs account for every request of some that the
// filters name, so that no slow trace means no slow request. The summary may be nil.
func (s *Summary) Proves() bool { return s != nil && s.Covered > 0 }

func (c *Collector) beyond(log evidence.Log) []string {
	if c.Filter == nil {
		return nil
	}
	return c.Filter.BeyondTraffic(log)
}

func (c *Collector) choose() evidence.Log {
	audit, lines := &c.logs[evidence.AuditLog], &c.logs[evidence.HTTPLines]
	switch {
	case audit.seen == 0:
		return evidence.HTTPLines
	case len(c.beyond(evidence.AuditLog)) < len(c.beyond(evidence.HTTPLines)):
		return evidence.AuditLog
	}
	return preferred(audit.chosen, lines.chosen)
}

func (o *operationTally) latency() Latency {
	h := &o.lengths
	return Latency{
		Requests: h.Count(), Untimed: h.untimed, Slow: o.slow, Errors: o.failed, Lengths: h,
		Median: h.Percentile(50), P90: h.Percentile(90), P99: h.Percentile(99), Max: h.Percentile(100),
	}
}

func (f *Figures) addOperations(t *tally) {
	var all operationTally
	f.Operations = []Operation{}
	for key, o := range t.operations {
		if o.lengths.Count() == 0 {
			continue
		}
		all.lengths.merge(&o.lengths)
		all.slow, all.failed = all.slow+o.slow, all.failed+o.failed
		f.Operations = append(f.Operations, Operation{
			Name: cmp.Or(key.name, stats.Others), Group: key.group, Latency: o.latency(),
			Objective: stats.Length(key.objective),
			Misses:    key.objective > 0 && 100*o.overObjective > o.lengths.Count(),
		})
	}
	f.Latency = all.latency()
	slices.SortFunc(f.Operations, func(a, b Operation) int {
		return cmp.Or(trueFirst(a.Misses, b.Misses), cmp.Compare(b.P99, a.P99), cmp.Compare(b.Requests, a.Requests),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
}

func (f *Figures) addSenders(t *tally) {
	f.Senders = []SenderLoad{}
	for sender, s := range t.senders {
		if sender == (Sender{}) {
			sender.Client = stats.Others
		}
		if s.requests > 0 {
			f.Refused, f.Conflicts = f.Refused+s.refused, f.Conflicts+s.conflicts
			f.Senders = append(f.Senders,
				SenderLoad{cmp.Or(sender.Client, stats.None), sender.User, s.requests, s.held, s.refused, s.conflicts})
		}
	}
	slices.SortFunc(f.Senders, func(a, b SenderLoad) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Client, b.Client), cmp.Compare(a.User, b.User))
	})
}

func (t *tally) contested() []stats.Count {
	objects := []stats.Count{}
	for key, n := range t.conflicts {
		name := key.resource + " " + key.name
		if key.namespace != "" {
			name = key.resource + " " + key.namespace + "/" + key.name
		} else if key == (conflictKey{}) {
			name = stats.Others
		}
		objects = append(objects, stats.Count{Name: name, Requests: *n})
	}
	slices.SortFunc(objects, func(a, b stats.Count) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Name, b.Name))
	})
	return objects
}

// Heaviest returns the top senders by requests and the top by time held, each
// once, in order of time held. For 0 it returns all.
func (f *Figures) Heaviest(top int) []SenderLoad {
	byHeld := slices.Clone(f.Senders)
	slices.SortStableFunc(byHeld, func(a, b SenderLoad) int { return cmp.Compare(b.Held, a.Held) })
	if top == 0 || top >= len(byHeld) {
		return byHeld
	}
	rest := slices.DeleteFunc(byHeld[top:], func(s SenderLoad) bool { return !slices.Contains(f.Senders[:top], s) })
	return byHeld[:top+len(rest)]
}

// Held returns the time that all requests took.
func (f *Figures) Held() (held stats.Length) {
	for _, s := range f.Senders {
		held += s.Held
	}
	return held
}

// Objectives returns how many operations have an objective, and how many miss it.
func (f *Figures) Objectives() (have, miss int) {
	for _, o := range f.Operations {
		if o.Objective > 0 {
			have++
		}
		if o.Misses {
			miss++
		}
	}
	return have, miss
}
