package findings

import (
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// rules go from the roots, which make other things slow, to what is left.
var rules = []func(*inquiry){
	serverStarved,
	etcdFull, etcdDefrag, etcdDisk, etcdDown, etcdElection,
	writeConflicts, expensiveLists, requestFlood,
	manyStages, etcdNetwork, etcdSlow,
	webhookDown, webhookSlow, conversionWebhook, authentication, authorization, aggregatedAPI, slowClient,
	claimEchoes, unknown,
}

const (
	// slack is how far apart two logs may put one moment.
	slack = time.Second
	// episodeGap is the longest pause in one episode of a fault.
	episodeGap = time.Minute
	// several is the fewest that are no accident, and many matter in any cluster.
	several, many = 3, 10
)

// An inquiry is the rules' view of what was collected, and what they have claimed so far.
type inquiry struct {
	*Collector
	zone *time.Location

	waits waits
	// reach has, for each wait, the latest end of any up to it.
	reach []int64
	// logged are the events, and told what quick requests tell.
	logged, told bursts
	all          []events.Burst // which logged points into
	taken        map[*events.Burst]bool
	starting     cover    // the times around a server's start
	members      []string // the sources of etcd's lines
	claims       []*claim
	heavy        []heavyLists // once worked out
	flooding     []flood      // likewise
}

// A claim is a rule's account of some waits and events.
type claim struct {
	kind      Kind
	culprit   string
	certainty Certainty
	// victim is the one client that it hit, where nothing else tells one fault from another.
	victim string
	// tell words the finding, once the claim has all its repeats.
	tell func(*claim) (summary, next Prose)

	waits  waits
	events bursts
	// isWide says that the fault can harm any request, and so has effects of every sort.
	isWide bool
	// isProven says that the events are a finding, even if no request is known to have waited.
	isProven bool
	// failures counts the failed requests that events tell of, which waits may have too.
	failures int
	// refusals counts the requests that lost a race, or went on without a webhook.
	refusals int

	echoes waits
	number int32
}

func newInquiry(c *Collector, zone *time.Location) *inquiry {
	all := c.events.Bursts()
	q := &inquiry{
		Collector: c, zone: zone, all: all, logged: burstsOf(all), told: burstsOf(c.outcomes.Bursts()),
		waits: make(waits, 0, c.records.parts), taken: map[*events.Burst]bool{},
	}
	q.members = q.logged.where(isEtcds).values(bySource)
	// A server that has just started refuses what its caches cannot answer yet.
	q.starting = q.logged.of(evidence.ServerStarted).cover(startUp)
	sort.Sort(&c.records) // so that each rule's pass over the waits reads memory in order
	for i := range c.records.n {
		r := c.records.at(i)
		isEarly := r.is(isQuick) && r.status != http.StatusInternalServerError && q.starting.meets(r.interval)
		for k := range r.parts {
			p := &r.parts[k]
			if p.claim = 0; p.ms > 0 && !isEarly {
				q.waits = append(q.waits, wait{r, p})
			}
		}
	}
	slices.SortFunc(q.waits, byArrival)
	q.reach = make([]int64, len(q.waits))
	for i, w := range q.waits {
		if q.reach[i] = w.to; i > 0 {
			q.reach[i] = max(w.to, q.reach[i-1])
		}
	}
	return q
}

// startUp is how long a server or a member is given to start.
const startUp = 30 * time.Second

// add takes the claim's waits and events from later rules.
func (q *inquiry) add(c claim) {
	if len(c.waits)+len(c.events) == 0 {
		return
	}
	c.number = int32(len(q.claims) + 1)
	for _, w := range c.waits {
		w.claim = c.number
	}
	for _, b := range c.events {
		q.taken[b] = true
	}
	q.claims = append(q.claims, &c)
}

func (q *inquiry) causeOf(w wait) spans.Cause { return spans.Cause(q.causes.All[w.cause]) }

// freeFor returns a test for the unclaimed waits with any of the causes.
func (q *inquiry) freeFor(causes ...spans.Cause) func(wait) bool {
	test := q.waitingFor(causes...)
	return func(w wait) bool { return w.isFree() && test(w) }
}

func (q *inquiry) waitingFor(causes ...spans.Cause) func(wait) bool {
	wanted := make([]bool, len(q.causes.All))
	for i, cause := range q.causes.All {
		wanted[i] = slices.Contains(causes, spans.Cause(cause))
	}
	return func(w wait) bool { return wanted[w.cause] }
}

// free returns the unclaimed waits with any of the causes.
func (q *inquiry) free(causes ...spans.Cause) waits { return q.waits.where(q.freeFor(causes...)) }

// near returns a run of the waits that has all those that meet any of the times.
func (q *inquiry) near(times cover) waits {
	if len(times) == 0 {
		return nil
	}
	extent := times.extent()
	ws := q.waits[sort.Search(len(q.reach), func(i int) bool { return q.reach[i] >= extent.from }):]
	return ws[:sort.Search(len(ws), func(i int) bool { return ws[i].from > extent.to })]
}

// during returns the waits that meet any of the times, and pass a test.
func (q *inquiry) during(times cover, holds func(wait) bool) waits {
	return q.near(times).where(func(w wait) bool { return holds(w) && times.meets(w.interval) })
}

// hasFewer reports whether [inquiry.during] would return fewer than n.
func (q *inquiry) hasFewer(n int, times cover, holds func(wait) bool) bool {
	for _, w := range q.near(times) {
		if n <= 0 {
			break
		}
		if holds(w) && times.meets(w.interval) {
			n--
		}
	}
	return n > 0
}

// freeEvents returns the unclaimed events of the given kinds.
func (q *inquiry) freeEvents(kinds ...evidence.Kind) bursts {
	return q.logged.where(func(b *events.Burst) bool { return slices.Contains(kinds, b.Kind) && !q.taken[b] })
}

// troubled returns the times of the faults claimed so far that can slow any request.
func (q *inquiry) troubled() cover {
	var times []interval
	for _, c := range q.claims {
		if c.spreads() && (len(c.waits) >= several || c.isProven || len(c.events) > 0) {
			times = append(times, c.times()...)
		}
	}
	return coverOf(times, 0)
}

// troubledBy returns the times of the claims of the given kinds.
func (q *inquiry) troubledBy(kinds ...Kind) cover {
	var times []interval
	for _, c := range q.claims {
		if slices.Contains(kinds, c.kind) {
			times = append(times, c.times()...)
		}
	}
	return coverOf(times, 0)
}

// spreads reports whether the fault makes any request slow. A full database only fails them.
func (c *claim) spreads() bool { return c.isWide && c.kind != EtcdFull }

// times returns the spells of the claim's waits and events.
func (c *claim) times() cover {
	return coverOf(slices.Concat(c.waits.cover(spellGap), c.events.cover(0)), spellGap)
}

// seesAllRequests reports whether a slow request at that time would be in the
// logs for certain. Only then does the lack of one prove anything.
func (q *inquiry) seesAllRequests(during interval) bool {
	return slices.ContainsFunc(q.servers.all, func(s server) bool { return s.activity != nil && s.seen.meets(during) })
}

// nameIn returns a name from a table, or "" if it had none or no room.
func nameIn(table *stats.Names, number uint16) string {
	if name := table.All[number]; name != stats.None && name != stats.Others {
		return name
	}
	return ""
}
