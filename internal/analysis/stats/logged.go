package stats

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
)

// Logged is all the events of one kind.
type Logged struct {
	Kind    evidence.Kind `json:"kind"`
	Count   int           `json:"count"`
	Start   time.Time     `json:"start"`
	End     time.Time     `json:"end"`
	Longest Length        `json:"max_ms"` // 0 for what takes no time
	// Subjects are the 20 most frequent of what the events were about.
	Subjects []Subject `json:"subjects"`
}

// A Subject is a webhook, address, lease, key or path that events were about.
type Subject struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// loggedOf sums up bursts that are in order of time. Events are placed by when they were logged.
func loggedOf(bursts []events.Burst, zone *time.Location) []Logged {
	const maxSubjects = 20
	logged, subjects := []Logged{}, []map[string]int{}
	for _, b := range bursts {
		i := slices.IndexFunc(logged, func(l Logged) bool { return l.Kind == b.Kind })
		if i < 0 {
			i, subjects = len(logged), append(subjects, map[string]int{})
			logged = append(logged, Logged{
				Kind: b.Kind, Start: b.Start.In(zone), End: b.End.In(zone), Subjects: []Subject{},
			})
		}
		l := &logged[i]
		if l.Count, l.Longest = l.Count+b.Count, max(l.Longest, Length(b.Longest)); b.End.After(l.End) {
			l.End = b.End.In(zone)
		}
		if b.Subject != "" {
			subjects[i][b.Subject] += b.Count
		}
	}
	for i, counts := range subjects {
		names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
			return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
		})
		for _, name := range names[:min(len(names), maxSubjects)] {
			logged[i].Subjects = append(logged[i].Subjects, Subject{name, counts[name]})
		}
	}
	return logged
}

// IsKine reports whether the logs show that kine stands in for etcd.
func (s *Summary) IsKine() bool {
	return slices.ContainsFunc(s.Events, func(l Logged) bool { return l.Kind == evidence.SlowSQL })
}
