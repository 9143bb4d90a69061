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
	flooding := map[uint32]bool{} // such a client is another fault
	for _, f := range q.floods() {
		if sender := senderOf(f.spell[0]); sender != senderOf(load[0]) && times.meets(f.during) {
			flooding[sender] = true
		}
	}
	all := q.during(times, func(w wait) bool { return w.isFree() && (isOwn(w) || !flooding[senderOf(w)]) })
	isVague, isEtcd, isUnknown := q.waitingFor(vague...), q.waitingFor(spans.Etcd), q.waitingFor(spans.Unknown)
	mayBeConverter := func(w wait) bool { return isUnknown(w) && w.is(isCustom) && w.is(isMeasured) && w.is(isGet) }
	thing := func(w wait) uint64 {
		if mayBeConverter(w) {
			return 1<<32 | uint64(w.resource)
		}
		return uint64(w.cause)<<16 | uint64(w.subject)
	}

	apart := map[uint64]bool{}
	for _, group := range groupBy(all, thing) {
		others := group.where(func(w wait) bool { return !isOwn(w) && w.took() >= evidence.Slow })
		isApart := false
		switch {
		case isVague(group[0]) && !mayBeConverter(group[0]) || len(others) < several:
		case isEtcd(group[0]):
			isApart = areDelayedAlike(readsIn(others))
		default:
			isApart = group.median(wait.took) >= evidence.Slow && others.cover(0).share(times.extent()) >= 0.5
		}
		apart[thing(group[0])] = isApart
	}
	return all.where(func(w wait) bool { return isOwn(w) || !apart[thing(w)] })
}

// isUnderLoad reports whether a client's lists or its flood were going on at a time.
func (q *inquiry) isUnderLoad(during interval) bool {
	return slices.ContainsFunc(q.heavyLists(), func(heavy heavyLists) bool { return heavy.during.meets(during) }) ||
		slices.ContainsFunc(q.floods(), func(f flood) bool { return f.during.meets(during) })
}
