package findings

import (
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/spans"
)

// vague are the causes that say where a request waited, and nothing of why.
var vague = []spans.Cause{spans.Unknown, spans.Queue, spans.Admission, spans.Cache, spans.CPU, spans.Conflict}

// claimEchoes gives the vague waits to the fault that was going on at the time.
//
// Slow requests keep their seats, so others queue behind them. Before 1.31 no
// figure measures the queue, and none ever measures a write to etcd, so that
// time is unknown. A fault that slows only its own requests has echoes only if
// so many of them were waiting that they could fill a priority level.
func claimEchoes(q *inquiry) {
	const seats = 8 // about the smallest priority level that workloads have
	isVague := q.freeFor(vague...)
	claims := slices.Clone(q.claims)
	slices.SortStableFunc(claims, func(a, b *claim) int { return len(b.waits) - len(a.waits) })
	for _, c := range claims {
		if !c.spreads() && (c.kind == Authentication || c.kind == EtcdFull || c.waits.atOnce() < seats) {
			continue
		}
		times := c.times()
		for i := range times {
			times[i] = times[i].widened(slack, slack)
		}
		times = coverOf(times, 0)
		// A write that etcd lost waits far longer than the reads beside it.
		isEtcd := strings.HasPrefix(string(c.kind), string(Etcd))
		echoes := q.during(times, func(w wait) bool {
			isLost := isEtcd && !w.is(isGet|isList) && times.meets(interval{w.from, w.from})
			return isVague(w) && (times.share(w.interval) >= 0.5 || isLost || len(c.events) > 0 && isReleased(w, times))
		})
		// A few waits do not explain a crowd.
		if len(c.events) == 0 && (len(c.waits) < several || len(echoes) > 20*len(c.waits)) {
			continue
		}
		q.addEchoes(c, echoes)
	}
	// What is vague about a request goes with what is known about it.
	for _, w := range q.waits {
		if other := w.parts[0].claim + w.parts[1].claim; isVague(w) && other > 0 {
			q.addEchoes(q.claims[other-1], waits{w})
		}
	}
	for _, c := range q.claims {
		slices.SortFunc(c.echoes, byArrival)
	}
}

func (q *inquiry) addEchoes(c *claim, echoes waits) {
	for _, w := range echoes {
		w.claim = c.number
	}
	c.echoes = append(c.echoes, echoes...)
}

// isReleased reports whether a wait ended during a fault or just after it.
func isReleased(w wait, times cover) bool {
	return times.meets(interval{w.to, w.to}.widened(spellGap, 0))
}
