package stats

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/spans"
)

const episodeGap = time.Minute

// An Episode is a run of stalls that are less than a minute apart.
type Episode struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`

	// Cause is the first of Causes, which are in order of the time stalled.
	Cause  spans.Cause   `json:"cause"`
	Causes []spans.Cause `json:"-"`

	Stalls     int    `json:"stalls"`
	Stalled    Length `json:"stalled_ms"` // by the wall clock
	Requests   int    `json:"requests"`
	Background int    `json:"background"`
	Inferred   int    `json:"-"`
	Errors     int    `json:"errors"`

	Clients      []Count   `json:"clients"`
	FailedLeases []Count   `json:"failed_leases"`
	EtcdWarnings []Warning `json:"etcd_warnings"`
}

func (s *Summary) findEpisodes() {
	s.Episodes = []Episode{}
	for rest := s.Stalls; len(rest) > 0; {
		n, during, stalled := 1, rest[0].during, rest[0].during.length()
		for ; n < len(rest) && rest[n].during.from-during.to < episodeGap.Microseconds(); n++ {
			next := rest[n].during
			stalled += interval{max(next.from, during.to), max(next.to, during.to)}.length()
			during = during.hull(next)
		}
		s.Episodes, rest = append(s.Episodes, s.episode(rest[:n], during, stalled)), rest[n:]
	}
	slices.SortStableFunc(s.Episodes, func(a, b Episode) int { return cmp.Compare(b.Stalled, a.Stalled) })
}

func (s *Summary) episode(stalls []Stall, during interval, stalled Length) Episode {
	e := Episode{Start: s.time(during.from), End: s.time(during.to), Stalls: len(stalls), Stalled: stalled}
	e.EtcdWarnings = []Warning{}
	byCause, clients, leases := map[spans.Cause]Length{}, map[uint16]int{}, map[uint16]int{}
	for _, stall := range stalls {
		byCause[stall.Cause] += stall.during.length()
		e.Requests += stall.Requests
		e.Background += stall.Background
		e.Inferred += len(stall.Inferred)
		for _, w := range stall.EtcdWarnings {
			e.EtcdWarnings = addWarning(e.EtcdWarnings, w)
		}
		for _, member := range stall.members {
			r := &s.collector.records[member]
			if r.class == requests {
				clients[r.client]++
			}
			if r.failed && s.counts(r) {
				e.Errors++
			}
			if r.failedForLease {
				leases[r.lease]++
			}
		}
	}
	e.Causes = largestFirst(byCause)
	e.Cause = e.Causes[0]
	e.Clients = s.collector.populations[requests].clients.names.counts(clients)
	e.FailedLeases = s.collector.leases.counts(leases)
	return e
}
