package stats

import (
	"cmp"
	"slices"

	"github.com/klog2otel/klog2otel/spans"
)

// A Blame is what a headline says about where the time went.
type Blame struct {
	// Named are the known causes to mention, the largest first. There may be none.
	Named []spans.Cause

	// MuchIsUnknown is true if a quarter of the time or more has no known cause.
	MuchIsUnknown bool
	// UnknownLeads is true if no known cause took more time than is unexplained.
	// The true order of the causes can then be any.
	UnknownLeads bool
	// LacksBlocks is true if most of the unexplained time is of requests that printed no block.
	LacksBlocks bool
}

// Blame names at most three causes, and stops once three quarters of the time are covered.
func (s *Summary) Blame() Blame {
	unknown := s.ByCause[spans.Unknown]
	blame := Blame{
		MuchIsUnknown: unknown >= s.Total/4, UnknownLeads: unknown > 0 && unknown >= s.ByCause[s.Causes()[0]],
		LacksBlocks: s.collector.populations[s.class].unknownWithoutBlock > unknown/2,
	}
	covered := Length(0)
	for _, cause := range s.Causes() {
		if covered >= 0.75*s.Total || len(blame.Named) == 3 {
			break
		}
		if covered += s.ByCause[cause]; cause != spans.Unknown {
			blame.Named = append(blame.Named, cause)
		}
	}
	return blame
}

// MainCauses returns the causes with half a percent of the time or more, the largest first.
func (s *Summary) MainCauses() []spans.Cause {
	return slices.DeleteFunc(s.Causes(), func(cause spans.Cause) bool { return s.ByCause[cause] < s.Total/200 })
}

// MainShares returns the causes with one percent of a request's time or more, the largest first.
func MainShares(t *spans.Trace) []spans.Share {
	return slices.DeleteFunc(slices.Clone(t.Causes), func(share spans.Share) bool {
		return share.Duration == 0 || share.Duration < t.Duration()/100
	})
}

// OfEtcd reports whether the summary is of etcd's calls, for want of anything else.
func (s *Summary) OfEtcd() bool { return s.class == calls }

// OfBackground reports whether the summary is of background blocks or etcd's calls, for want of requests.
func (s *Summary) OfBackground() bool { return s.Requests == 0 }

// Hit returns how many of those summarised were in an episode's stalls.
func (s *Summary) Hit(e Episode) int {
	if s.OfBackground() {
		return e.Background
	}
	return e.Requests
}

// Stalled returns how many of those summarised were in any stall, and the
// wall-clock time that the stalls cover.
func (s *Summary) Stalled() (hit int, length Length) {
	for _, e := range s.Episodes {
		hit, length = hit+s.Hit(e), length+e.Stalled
	}
	return hit, length
}

// LongestStalls returns the indexes in Stalls of the n longest, the longest first.
func (s *Summary) LongestStalls(n int) []int {
	indexes := make([]int, len(s.Stalls))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return cmp.Compare(s.Stalls[b].during.length(), s.Stalls[a].during.length())
	})
	return indexes[:min(n, len(indexes))]
}
