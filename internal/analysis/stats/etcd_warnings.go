package stats

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence/etcdlog"
	"github.com/klog2otel/klog2otel/spans"
)

// eventSlack is how far from a stall etcd may log an event that belongs to it:
// clocks differ, and a request is slow only some time after the trouble began.
const eventSlack = time.Second

// A Warning is all the events of one kind that etcd logged.
type Warning struct {
	What    string `json:"what"`
	Count   int    `json:"count"`
	Longest Length `json:"max_ms"` // 0 for what takes no time
}

func addWarning(warnings []Warning, w Warning) []Warning {
	i := slices.IndexFunc(warnings, func(other Warning) bool { return other.What == w.What })
	if i < 0 {
		return append(warnings, w)
	}
	warnings[i].Count, warnings[i].Longest = warnings[i].Count+w.Count, max(warnings[i].Longest, w.Longest)
	return warnings
}

// placeEvents gives each event to the stall of etcd that it fell in.
func (s *Summary) placeEvents(events []etcdlog.Event, extent interval) {
	s.EtcdWarnings = []Warning{}
	stalls := s.stallsByCause()[spans.Etcd]
	for _, event := range events {
		during := between(event.Time.Add(-event.Took), event.Time)
		near := func(i interval) bool { return i.overlap(during) >= -eventSlack.Microseconds() }
		w, inStall := Warning{What: event.What, Count: 1, Longest: Length(event.Took)}, false
		if len(stalls) > 0 {
			if stall := s.nearest(stalls, during); near(stall.during) {
				stall.EtcdWarnings, inStall = addWarning(stall.EtcdWarnings, w), true
			}
		}
		if inStall || near(extent) {
			s.Events, s.EtcdWarnings = append(s.Events, event), addWarning(s.EtcdWarnings, w)
		}
	}
}
