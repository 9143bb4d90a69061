package findings

import (
	"slices"
	"time"
)

// patience is how long Kubernetes' controllers wait for a request about their lease.
const patience = 5 * time.Second

// harm is the seconds that clients lost. A failure counts as a wait that ran out of patience.
func (c *claim) harm() (seconds float64) {
	failures := 0
	for w := range c.all {
		if !w.is(isRequest) {
			seconds += w.took().Seconds() / 10
			continue
		}
		if seconds += w.took().Seconds(); w.is(failed) && w.isMain() {
			failures++
		}
	}
	return seconds + float64(max(failures, c.failures))*patience.Seconds() + float64(c.events.count())/1000
}

// matters tells an episode from the few slow requests that every cluster has.
func (q *inquiry) matters(c *claim) bool {
	if c.isProven {
		return true
	}
	ws := c.waits.and(c.echoes)
	// etcd's own calls stand in for the requests, where those are not known.
	if q.seesAllRequests(c.times().extent()) {
		ws = ws.where(with(isRequest))
	}
	late := ws.count(isLate)
	switch n := len(ws); {
	case n == 0:
		return false
	case len(c.events) > 0 && (late > 0 || n >= several):
		return true
	case len(c.waits) < several && len(c.echoes) <= len(c.waits) && c.waits.count(isLate) == 0:
		return false // a wait or two within the objective is no root
	case late == 0 && ws.count(with(failed)) == 0 && q.isOrdinary(c, ws):
		return false
	case n >= many && slices.ContainsFunc(ws.spells(spellGap), func(spell waits) bool {
		return len(spell) >= many && q.areCommon(spell)
	}):
		return true
	case c.kind == Unknown:
		return (n >= many || late >= several || n >= 2 && ws.longest() >= patience) && q.areCommon(ws)
	default:
		return (n >= several || n >= 2 && late > 0) && q.areCommon(ws) ||
			ws.longest() >= patience && c.certainty == Shown
	}
}

// isOrdinary reports whether waits, of which none was late, were only a moment's,
// a starting server's, or those of large lists.
func (q *inquiry) isOrdinary(c *claim, ws waits) bool {
	during, isVague := ws.extent(), c.kind.isVague()
	mayBeSize := isVague || c.kind == SlowClient || c.kind == ExpensiveLists && !c.isWide
	return during.length() < spellGap || isVague && q.starting.share(during) == 1 ||
		mayBeSize && 10*ws.count(with(isList)) >= 9*len(ws)
}

// isLate goes by upstream's objective for a request about one object.
func isLate(w wait) bool { return w.took() > time.Second || w.is(failed) && !w.is(isQuick) }

// areCommon reports whether waits are more than upstream's objectives allow their
// clients: one request in a hundred, or in a thousand if most were late or failed.
func (q *inquiry) areCommon(ws waits) bool {
	during, sent := ws.extent(), 0
	usage, _ := q.load.Between(during.start(), during.end())
	hit := map[string]bool{}
	for _, w := range ws {
		hit[q.sender(w).Client] = true
	}
	for sender, u := range usage {
		if hit[sender.Client] {
			sent += int(u.Requests)
		}
	}
	if ws.most(func(w wait) bool { return isLate(w) || w.is(failed) }) {
		return 1000*len(ws) > sent
	}
	return 100*len(ws) > sent
}
