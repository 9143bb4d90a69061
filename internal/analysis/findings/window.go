package findings

import (
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
)

// A window is all that the rules see: one step of the logs, with its context.
type window struct {
	step     interval
	waits    waits
	events   events
	seconds  []*second // for the traffic
	logs     *logs
	baseline *baseline

	// These are measured once, since several rules ask for them.
	starting   intervals // the times around a server's start
	unusual    waits     // see [window.unusualWaits]
	manyStages intervals // see [manyStagesSlow]
	floods     []clientLoad
	heavyLists []clientLoad
	transfers  []candidate // see [window.findSlowTransfers]

	hangs []hang

	isExcerpt      bool // see [logs.areExcerpt]
	longestRequest time.Duration
}

// startUp is how long a server or a member is given to start.
const startUp = 30 * time.Second

func (d *Diagnosis) windowOf(step interval) *window {
	d.logs.nameNodes()
	w := &window{
		step: step, seconds: d.store.secondsIn(step.widened(contextLength, contextLength)),
		logs: &d.logs, baseline: &d.baseline, isExcerpt: d.logs.areExcerpt(),
	}
	for _, s := range w.seconds {
		w.events = append(w.events, s.events...)
	}
	slices.SortStableFunc(w.events, byStart)
	w.starting = w.events.of(evidence.ServerStarted).times(startUp)

	for _, s := range d.store.secondsIn(d.store.requestsAround(step)) {
		for _, r := range s.requests {
			// A server that has just started refuses what its caches cannot answer yet.
			isRefusal := r.QuickFailure && r.Status != http.StatusInternalServerError
			isEarly := isRefusal && w.starting.meets(between(r.Start, r.End))
			if len(r.waits) > 0 && !isEarly {
				w.waits = append(w.waits, r.waits...)
				w.longestRequest = max(w.longestRequest, r.Duration())
			}
		}
	}
	slices.SortFunc(w.waits, byArrival)
	for i, x := range w.waits {
		x.place = i
	}
	if len(w.waits) > 0 {
		w.unusual, w.manyStages = w.withoutUsualTail(), manyStagesSlow(w.waits)
		w.floods, w.heavyLists, w.hangs = w.findFloods(), w.findHeavyLists(), w.findHangs()
		w.transfers = w.findSlowTransfers()
	}
	return w
}

// during returns the waits that meet any of the times.
func (w *window) during(times ...interval) waits {
	if len(times) == 0 {
		return nil
	}
	arrivals := intervals(times).extent().widened(w.longestRequest, 0)
	near := w.waits[sort.Search(len(w.waits), func(i int) bool { return w.waits[i].from >= arrivals.from }):]
	near = near[:sort.Search(len(near), func(i int) bool { return near[i].from > arrivals.to })]
	return near.where(func(x *wait) bool { return intervals(times).meets(x.interval) })
}

// timesRequests reports whether any log has every request of a time.
func (w *window) timesRequests(during interval) bool {
	return slices.ContainsFunc(w.logs.all, func(l *log) bool { return l.timed.meets(during) })
}

// hasTraffic reports whether any second has the traffic that the rules about clients' rates go by.
func (w *window) hasTraffic() bool {
	return slices.ContainsFunc(w.seconds, func(s *second) bool { return len(s.traffic) > 0 })
}

// wouldShowHarm reports whether a request that some events slowed would be in the
// logs for certain. Only then does the lack of one prove anything. That takes a
// log of every request, from the node of each event.
func (w *window) wouldShowHarm(es events) bool {
	if w.isExcerpt {
		return false
	}
	for _, ofLog := range groupBy(es, func(e *event) *log { return e.log }) {
		isTimed := slices.ContainsFunc(w.logs.all, func(l *log) bool {
			return l.timed.meets(ofLog.extent()) && w.logs.onSameNode(l, ofLog[0].log)
		})
		if !isTimed {
			return false
		}
	}
	return true
}

func (w *window) secondsIn(during interval) []*second { return secondsIn(w.seconds, during) }

// trafficIn adds up the seconds that meet a time and pass a test, which may be nil.
func (w *window) trafficIn(during interval, counts func(*second) bool) (sum totals) {
	for _, s := range w.secondsIn(during) {
		if counts == nil || counts(s) {
			sum.add(s)
		}
	}
	return sum
}

// countTraffic adds up a count over each log's traffic, in the seconds that meet a time.
func (w *window) countTraffic(during interval, count func(*traffic) int) (n int) {
	for _, s := range w.secondsIn(during) {
		for _, t := range s.traffic {
			n += count(t)
		}
	}
	return n
}

// wasActive reports whether a request arrived or ended in a tick, on the node of a log.
func (w *window) wasActive(of *log, at int64) bool {
	return w.countTraffic(instant(at), func(t *traffic) int {
		if t.active&tickBit(at) != 0 && w.logs.onSameNode(t.log, of) {
			return 1
		}
		return 0
	}) > 0
}

// isNew reports whether what ended at a time is being judged now, and is not only context.
func (w *window) isNew(end int64, isJudged bool) bool { return !isJudged && w.step.holds(instant(end)) }
