package findings

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// overloaded returns the waits that a client's load explains.
//
// A busy server is a little slow at everything, so that is every wait of the
// time, but for those that are another fault's: the same thing, slow by itself,
// for most of that time. Waits for etcd are the load's unless they show a slow link.
func (q *inquiry) overloaded(load waits, isOwn func(wait) bool) waits {
	times := load.cover(spellGap)
	all := q.during(times, wait.isFree)
	isVague, isEtcd := q.waitingFor(vague...), q.waitingFor(spans.Etcd)

	var explained waits
	for _, group := range groupBy(all, func(w wait) uint32 { return uint32(w.cause)<<16 | uint32(w.subject) }) {
		others := group.where(func(w wait) bool { return !isOwn(w) && w.took() >= evidence.Slow })
		isApart := false
		switch {
		case isVague(group[0]) || len(others) < several:
		case isEtcd(group[0]):
			isApart = areDelayedAlike(readsIn(others))
		default:
			isApart = group.median(wait.took) >= evidence.Slow && others.cover(0).share(times.extent()) >= 0.5
		}
		if isApart {
			group = group.where(isOwn)
		}
		explained = append(explained, group...)
	}
	slices.SortFunc(explained, byArrival)
	return explained
}
