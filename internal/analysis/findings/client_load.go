package findings

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// crowd is how many slow requests at once are more than one client's usual workers.
const crowd = 16

// A clientLoad is a run of one sender's slow requests that weighed on the server.
type clientLoad struct {
	sender sender
	waits  waits
	interval
	change change
	// surged says that the sender's rate rose, and not only that it was high.
	surged bool
}

// isUnderLoad reports whether a client's lists or its flood were going on at a time.
func (w *window) isUnderLoad(during interval) bool {
	meets := func(load clientLoad) bool { return load.meets(during) }
	return slices.ContainsFunc(w.heavyLists, meets) || slices.ContainsFunc(w.floods, meets)
}

// slowedBy returns the waits that a client's load explains.
//
// A busy server is a little slow at everything, so that is every wait of the time,
// except those of another flooding client and those that show a fault of their own.
func (w *window) slowedBy(load clientLoad, isOwn func(*wait) bool) waits {
	times := timesOf(load.waits, runGap)
	isOtherFlood := map[sender]bool{}
	for _, flood := range w.floods {
		if flood.sender != load.sender && times.meets(flood.interval) {
			isOtherFlood[flood.sender] = true
		}
	}
	all := w.during(times...).where(func(x *wait) bool { return !isOtherFlood[x.sender()] })
	isOtherFault := make([]bool, len(w.waits))
	for _, group := range groupBy(all, dependencyOf) {
		others := group.where(func(x *wait) bool { return !isOwn(x) && x.took >= evidence.Slow })
		if isIndependentlySlow(group, others, times.extent()) {
			for _, x := range group {
				isOtherFault[x.place] = true
			}
		}
	}
	return all.where(func(x *wait) bool { return !isOtherFault[x.place] || isOwn(x) })
}

// A dependency is the one thing that a wait was for, such as one webhook.
type dependency struct {
	cause spans.Cause
	name  string
}

func dependencyOf(w *wait) dependency {
	if w.is(spans.Unknown) && w.isCustom() && w.FiltersTimed && w.isGet() {
		return dependency{conversion, w.resource()}
	}
	return dependency{w.cause, w.webhook}
}

// isIndependentlySlow reports whether a dependency was slow for another reason than a client's load.
// It takes all the waits for that dependency, and the slow ones of other clients.
func isIndependentlySlow(all, others waits, during interval) bool {
	switch cause := dependencyOf(all[0]).cause; {
	case len(others) < fewestWaits || slices.Contains(vagueCauses, cause):
		return false
	case cause == spans.Etcd: // which any load slows, but unevenly
		return areDelayedAlike(singleReads(others))
	}
	return all.typical() >= evidence.Slow && others.times().coverMostOf(during)
}
