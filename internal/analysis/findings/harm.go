package findings

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
)

const (
	// fewestWaits is the smallest count that is not put down to chance.
	fewestWaits = 3
	// manyWaits in one run matter in a cluster of any size.
	manyWaits = 10
)

// failureLines are the kinds of event that each tell of one failed request.
var failureLines = []evidence.Kind{
	evidence.EtcdError, evidence.WebhookFailedClosed, evidence.AuthenticationFailed, evidence.RequestTimedOut,
}

// harm is the seconds that clients lost, by which faults are ranked.
func (e *episode) harm() (seconds float64) {
	const (
		backgroundWeight = 0.1   // no client waits for such work itself
		lineWeight       = 0.001 // lines only break ties
	)
	failures := 0
	for _, ws := range [...]waits{e.waits, e.symptoms} {
		for _, w := range ws {
			if !w.isRequest() {
				seconds += backgroundWeight * w.took.Seconds()
				continue
			}
			seconds += w.took.Seconds()
			if w.failed && w.isMain {
				failures++
			}
		}
	}
	// A failure counts as a wait that a controller gave up on.
	failures = max(failures, e.events.of(failureLines...).count())
	seconds += float64(failures)*leaseTimeout.Seconds() + lineWeight*float64(e.events.count())
	// Whatever a line says took that long held somebody up, whether or not the logs show whom.
	return max(seconds, e.events.longest().Seconds())
}

// matters tells an episode from the few slow requests that every cluster has.
func (w *window) matters(e *episode) bool {
	if e.eventsSuffice {
		return true
	}
	ws := e.allWaits()
	// etcd's own calls stand in for the requests only where those are not known.
	if w.timesRequests(e.when()) && w.wouldShowHarm(e.events) {
		ws = ws.where((*wait).isRequest)
	}
	n, late := len(ws), ws.count(missedObjective)
	hasFewOwn := len(e.waits) < fewestWaits && len(e.symptoms) <= len(e.waits)
	hasBusyRun := func(run waits) bool { return len(run) >= manyWaits && w.exceedObjective(run) }
	switch {
	case n == 0:
		return false
	case len(e.events) > 0 && (late > 0 || n >= fewestWaits): // a line shows the fault, so a little harm will do
		return true
	case e.waits.count(missedObjective) > 0 && w.areMostOfExcerpt(ws): // someone picked these lines out
		return true
	case hasFewOwn && e.waits.count(missedObjective) == 0: // too little to tell the cause by
		return false
	case late == 0 && ws.count((*wait).hasFailed) == 0 && w.isOrdinary(e, ws):
		return false
	case slices.ContainsFunc(ws.runs(), hasBusyRun): // a burst, however calm the rest of the episode was
		return true
	case e.rule.kind == Unknown: // which needs more, since it has no cause to show
		return (n >= manyWaits || late >= fewestWaits || n > 1 && ws.longest() >= leaseTimeout) && w.exceedObjective(ws)
	case ws.longest() >= leaseTimeout && e.certainty == Shown: // one such wait can cost a controller its lease
		return true
	}
	return (n >= fewestWaits || n > 1 && late > 0) && w.exceedObjective(ws)
}

// areMostOfExcerpt reports whether the logs are a paste, and half of its requests or more are these.
func (w *window) areMostOfExcerpt(ws waits) bool {
	requests := max(len(w.waits), w.countTraffic(allTime, func(t *traffic) int { return t.requests }))
	return w.isExcerpt && 2*len(ws) >= requests
}

// isOrdinary reports whether waits that were all within the objective were only
// a moment's, a starting server's, or those of large lists.
func (w *window) isOrdinary(e *episode, ws waits) bool {
	during, kind := ws.extent(), e.rule.kind
	isMoment := during.length() < runGap
	isStart := kind.IsVague() && w.starting.share(during) == 1
	mayBeSize := kind.IsVague() || kind == SlowClient || e.staysWithCulprit
	return isMoment || isStart || mayBeSize && isNearlyAll(ws.count((*wait).isList), len(ws))
}

func missedObjective(w *wait) bool { return w.took > latencyObjective || w.failed && w.isSlow() }

// exceedObjective reports whether waits are more than upstream's objectives allow
// their clients: one request in a hundred, or in a thousand if most were late or failed.
func (w *window) exceedObjective(ws waits) bool {
	if !w.hasTraffic() {
		return len(ws) > 0
	}
	isHit, sent := map[string]bool{}, 0
	for _, x := range ws {
		isHit[x.Client] = true
	}
	for s, u := range w.trafficIn(ws.extent(), nil).bySender {
		if isHit[s.client] {
			sent += int(u.requests)
		}
	}
	if ws.mostly(func(x *wait) bool { return missedObjective(x) || x.failed }) {
		return 1000*len(ws) > sent
	}
	return 100*len(ws) > sent
}
