package stats

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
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

// etcdWarnings are the events that a summary's etcd_warnings count.
var etcdWarnings = []evidence.Kind{
	evidence.SlowFdatasync, evidence.LeaderElected, evidence.LeaderChanged, evidence.LeaderLost,
	evidence.LateHeartbeat, evidence.SpaceExceeded, evidence.Defragmentation,
}

// placeEvents gives each event to the stall of etcd that it fell in.
func (s *Summary) placeEvents(bursts []events.Burst, extent interval) {
	s.EtcdWarnings = []Warning{}
	stalls := s.stallsByCause()[spans.Etcd]
	for _, event := range bursts {
		if !slices.Contains(etcdWarnings, event.Kind) {
			continue
		}
		during := between(event.Start, event.End)
		near := func(i interval) bool { return i.overlap(during) >= -eventSlack.Microseconds() }
		w, inStall := Warning{What: event.Kind.Words(), Count: event.Count, Longest: Length(event.Longest)}, false
		if len(stalls) > 0 {
			if stall := s.nearest(stalls, during); near(stall.during) {
				stall.EtcdWarnings, inStall = addWarning(stall.EtcdWarnings, w), true
			}
		}
		if inStall || near(extent) {
			s.EtcdWarnings = addWarning(s.EtcdWarnings, w)
		}
	}
}
