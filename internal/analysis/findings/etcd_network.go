package findings

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// etcdNetwork finds the times at which the way to etcd was slow, and etcd was not.
//
// A stalled etcd lets its reads go together, so the later that one came, the less
// it waited. A slow link delays each alike, and they end in the order and at the
// pace that they came. etcd logs every read of over 100 ms, so its log must have
// none. But an empty log looks like a missing one, so either the delay must be
// the same for all, or etcd must have logged slow reads at another time.
func etcdNetwork(q *inquiry) {
	slowReads := q.logged.of(evidence.SlowRead, evidence.SlowReadIndex, evidence.SlowSQL)
	// A member that has logged a slow read serves reads, and its log covers a time.
	var times []interval
	for _, logged := range q.logged.where(isEtcds).split(bySource) {
		if len(logged.of(evidence.SlowRead)) > 0 {
			times = append(times, logged.extent())
		}
	}
	watched := coverOf(times, 0)
	for _, spell := range q.free(spans.Etcd).spells(spellGap) {
		reads := readsIn(spell)
		if len(reads) < leastReads || areLetGoTogether(reads) {
			continue
		}
		during := spell.extent()
		if 10*slowReads.during(during).count() > len(reads) {
			continue
		}
		isWatched := watched.share(during) == 1
		if isWatched || areDelayedAlike(reads) {
			q.add(claim{kind: EtcdNetwork, certainty: Likely, waits: spell, isWide: true, tell: tellNetwork(isWatched)})
		}
	}
}

const (
	leastReads = 8
	// moment is how long it takes to answer the requests that one sync held up.
	moment = 20 * time.Millisecond
)

// readsIn returns the waits that were one trip to etcd, and needed no disk.
func readsIn(ws waits) waits {
	return ws.where(func(w wait) bool { return w.is(isGet) && !w.is(failed) })
}

// areLetGoTogether reports whether waits that began apart often ended at one moment.
func areLetGoTogether(ws waits) bool {
	ws = byEnd(ws)
	together := 0
	for i := 1; i < len(ws); i++ {
		if ws[i].end().Sub(ws[i-1].end()) <= moment && (ws[i].took()-ws[i-1].took()).Abs() > ws[i].took()/10+moment {
			together++
		}
	}
	return 4*together > len(ws)
}

// areDelayedAlike reports whether most waits were as long as one that ended a
// little earlier. Those that ended together prove nothing.
func areDelayedAlike(reads waits) bool {
	if len(reads) < leastReads {
		return false
	}
	reads = byEnd(reads)
	last, pairs, alike := reads[0], 0, 0
	for _, w := range reads[1:] {
		if apart := w.end().Sub(last.end()); apart >= moment {
			if apart < w.took() && (w.took()-last.took()).Abs() <= min(w.took()/20, apart/2) {
				alike++
			}
			last, pairs = w, pairs+1
		}
	}
	return alike >= leastReads && 2*alike > pairs
}

func byEnd(ws waits) waits {
	ws = slices.Clone(ws)
	slices.SortFunc(ws, func(a, b wait) int {
		if a.to != b.to {
			return cmp.Compare(a.to, b.to)
		}
		return byArrival(a, b)
	})
	return ws
}

func tellNetwork(isWatched bool) func(*claim) (summary, next Prose) {
	return func(c *claim) (summary, next Prose) {
		summary = say("The way to etcd was probably slow, and etcd was not: each read took about %s, whenever it came",
			typically(readsIn(c.waits)))
		next = "Measure the round trip and packet loss from the API server to etcd, and any proxy between them."
		if isWatched {
			return summary + ", and etcd logged no slow read.", next
		}
		return summary + ". A stalled etcd lets its reads go together.",
			next + " If etcd's log has no slow read at that time, that settles it."
	}
}
