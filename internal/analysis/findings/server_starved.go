package findings

import (
	"math/bits"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// leastPause is far longer than a busy server goes without a request.
const leastPause = 200 * time.Millisecond

// serverStarved finds the times at which the server's process did not run.
//
// Whatever a request waits for, a server that runs still takes in others and
// stamps their arrival. One that is throttled, swapped out or frozen does not:
// arrivals and ends come in bunches with silence between, and each request shows
// the pause in the stage that it happened to be in. A stalled etcd also ends
// requests in bunches, and can silence clients that wait for each answer. But it
// slows one stage only, so the pauses must fall in several unrelated ones.
func serverStarved(q *inquiry) {
	stalls := q.logged.of(evidence.SlowFdatasync, evidence.LateHeartbeat, evidence.Defragmentation,
		evidence.SlowReadIndex, evidence.ConnectionFailed).cover(slack)
	slow := q.waits.where(func(w wait) bool { return w.is(isRequest) && !w.is(isQuick) })
	for _, spell := range slow.spells(spellGap) {
		if len(spell) < 2*several {
			continue
		}
		for _, ofServer := range q.byServer(spell) {
			for _, pauses := range runsOf(q.pausesIn(ofServer.waits, ofServer.sources)) {
				during := pauses.extent()
				caught := ofServer.waits.where(func(w wait) bool { return pauses.share(w.interval) >= 0.4 })
				// A lull in a long stall explains little of what was waiting.
				isLull := ofServer.waits.count(func(w wait) bool { return w.meets(during) }) > several*len(caught)
				if !isLull && q.showsStarvation(pauses, caught, stalls.meets(during)) && !q.isSwamped(during, caught) {
					q.claimStarvation(pauses, spell.extent(), ofServer.sources)
				}
			}
		}
	}
}

type serverWaits struct {
	waits   waits
	sources []uint16
}

// byServer keeps waits together unless the logs are of several servers.
func (q *inquiry) byServer(ws waits) (groups []serverWaits) {
	during, bySource := ws.extent(), groupBy(ws, func(w wait) uint16 { return w.server })
	var alone []uint16
	for number := range q.servers.all {
		if s := &q.servers.all[number]; s.seen.meets(during) && len(q.servers.peers(uint16(number), during)) == 1 {
			alone = append(alone, uint16(number))
		}
	}
	for _, group := range bySource {
		if !slices.Contains(alone, group[0].server) {
			groups = append(groups, serverWaits{group, []uint16{group[0].server}})
		}
	}
	if rest := ws.where(func(w wait) bool { return slices.Contains(alone, w.server) }); len(rest) > 0 {
		groups = append(groups, serverWaits{rest, alone})
	}
	return groups
}

// pausesIn returns the times at which requests were waiting, and none arrived or ended.
func (q *inquiry) pausesIn(ws waits, sources []uint16) (pauses cover) {
	marks := make([]int64, 0, 2*len(ws))
	for _, w := range ws {
		marks = append(marks, w.from, w.to)
	}
	slices.Sort(marks)
	waiting, step := ws.cover(0), tick.Microseconds()
	for i := 1; i < len(marks); i++ {
		gap := interval{marks[i-1], marks[i]}
		if gap.length() < leastPause || gap.length() > time.Hour || waiting.share(gap) < 1 {
			continue
		}
		from := gap.from
		for at := gap.from/step + 1; at <= gap.to/step; at++ {
			wasActive := func(source uint16) bool { return q.servers.all[source].wasActive(at) }
			if at < gap.to/step && !slices.ContainsFunc(sources, wasActive) {
				continue
			}
			if pause := (interval{from, at * step}); pause.length() >= leastPause {
				pauses = append(pauses, pause)
			}
			from = (at + 1) * step
		}
	}
	return pauses
}

func runsOf(pauses cover) (runs []cover) {
	first := 0
	for i := range pauses {
		if i+1 == len(pauses) || pauses[i+1].from-pauses[i].to > slack.Microseconds() {
			runs, first = append(runs, pauses[first:i+1]), i+1
		}
	}
	return runs
}

func (q *inquiry) showsStarvation(pauses cover, caught waits, etcdStalled bool) bool {
	during := pauses.extent()
	// Sparse requests leave a gap after each one, by chance.
	if len(caught) < several*max(2, len(pauses)) || pauses.share(during) < 0.5 {
		return false
	}
	slowStages := q.stagesIn(pauses, caught)
	if !q.seesAllRequests(during) {
		return slowStages >= several && arriveInBunches(pauses, caught)
	}
	usual := q.usualRate(during)
	missing := usual * pauses.share(during) * during.length().Seconds() / float64(len(pauses))
	if slowStages >= several {
		return missing >= several || arriveInBunches(pauses, caught)
	}
	// With no figures, it takes many clients that fall silent together, again and again.
	const enough = many / 2
	isUnknown := q.waitingFor(spans.Unknown)
	return !etcdStalled && missing >= enough && len(pauses) >= enough && distinct(caught, clientOf) >= enough &&
		10*caught.count(isUnknown) >= 9*len(caught) && arriveInBunches(pauses, caught)
}

// isSwamped reports whether the server stood still under one client's load, which
// is then the root. A burst of new connections can freeze it for a moment.
func (q *inquiry) isSwamped(during interval, caught waits) bool {
	if _, _, rose := q.riser(during); rose {
		return true
	}
	isBrief := during.length() < spellGap || !q.seesAllRequests(during)
	return isBrief && 3*len(groupBy(caught, clientOf)[0]) > 2*len(caught) ||
		slices.ContainsFunc(q.heavyLists(), func(heavy heavyLists) bool {
			return heavy.during.meets(during) && (heavy.rose || heavy.lists.atOnce() >= caught.atOnce()/2)
		})
}

// stagesIn returns the most unrelated stages that were slow during one pause.
func (q *inquiry) stagesIn(pauses cover, caught waits) (most int) {
	stageOf := q.stageOf()
	seen := map[int64]uint{}
	for _, w := range caught {
		stage := stageOf(w)
		for _, pause := range pauses.touching(w.interval) {
			if stage >= 0 && w.holds(pause) && w.took() >= pause.length() {
				seen[pause.from] |= 1 << stage
				most = max(most, bits.OnesCount(seen[pause.from]))
			}
		}
	}
	return most
}

// arriveInBunches reports whether most requests arrived just as a pause ended.
func arriveInBunches(pauses cover, caught waits) bool {
	return caught.most(func(w wait) bool {
		return w.from < pauses[0].from || pauses.meets(interval{w.from, w.from}.widened(leastPause/2, leastPause/2))
	})
}

// usualRate returns the requests a second around a time.
func (q *inquiry) usualRate(during interval) float64 {
	around := during.widened(episodeGap, episodeGap)
	usage, covered := q.load.Between(around.start(), around.end())
	var requests float64
	for _, u := range usage {
		requests += float64(u.Requests)
	}
	return requests / max(covered.Seconds(), 1)
}

const checkHost = "Look at the server's host, not at etcd or the webhooks: CPU limits " +
	"(container_cpu_cfs_throttled_seconds_total), steal time, and swapping or memory pressure."

func (q *inquiry) claimStarvation(pauses cover, spell interval, sources []uint16) {
	// The backlog is served just after, and is the rest of the spell if the pauses are most of it.
	during := pauses.extent()
	if during.length() > spell.length()/2 {
		during = spell
	}
	caught := q.during(cover{during.widened(0, slack)}, func(w wait) bool {
		return w.isFree() && (slices.Contains(sources, w.server) || !w.is(isRequest))
	})
	var longest time.Duration
	for _, pause := range pauses {
		longest = max(longest, pause.length())
	}
	q.add(claim{
		kind: ServerStarved, certainty: Likely, waits: caught, isWide: true,
		events: q.freeEvents(evidence.EtcdCallFailed).withFault(evidence.Deadline).where(func(b *events.Burst) bool {
			return timeOf(b).meets(during)
		}),
		tell: func(*claim) (summary, next Prose) {
			return say("The API server's own process stood still: %s, for up to %s, no request arrived or ended, "+
					"and requests lost that time in whatever stage they were in.", times(len(pauses)),
					words.Duration(longest)),
				checkHost
		},
	})
}
