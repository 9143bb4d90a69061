package findings

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// ServerStarved is an API server whose own process did not get to run.
const ServerStarved Kind = "server-starved"

var serverStarved = rule{
	kind: ServerStarved, describe: describeStarved,
	find: func(w *window) []candidate {
		return slices.Concat(findPauses(w), findSlowOwnWork(w), findSlowAmongPeers(w))
	},
	doc: Doc{
		Means: "The API server was short of CPU: it was throttled, swapped out or frozen.",
		ToldBy: "The server pauses again and again, and no request arrives or ends meanwhile. Or four unrelated " +
			"stages of requests are slow at once, including the server's own work. Or one server is slow " +
			"at its own work, while the other servers are not.",
		Confirm: "Check `container_cpu_cfs_throttled_seconds_total`, the host's steal time, and its swapping.",
		Cure:    "Remove the API server's CPU limit, or give its host more CPU or memory.",
	},
}

const (
	// shortestPause is far longer than a busy server goes without a request.
	shortestPause = 200 * time.Millisecond
	// waitsPerPause tell a pause from the gap that sparse requests leave by chance.
	waitsPerPause = 3
	// stagesPerPause tell a paused server from a stalled etcd, which slows one stage only.
	stagesPerPause = 3
	// Where no stage is timed, it takes this many pauses, clients, and requests missing from each pause.
	fewestUntimed = 5
)

// findPauses relies on a server that runs still taking in requests and stamping their
// arrival, whatever others wait for. One that does not run has arrivals and ends in
// bunches, and each request shows the pause in the stage that it happened to be in.
func findPauses(w *window) (found []candidate) {
	for _, run := range w.waits.where((*wait).isSlowRequest).runs() {
		if len(run) < 2*waitsPerPause {
			continue
		}
		for _, ofServer := range w.byServer(run) {
			for _, pauses := range runsOf(w.pausesIn(ofServer), clockSlack) {
				during := pauses.extent()
				// A request was caught if the pauses took much of its time.
				caught := ofServer.where(func(x *wait) bool { return pauses.share(x.interval) >= 0.4 })
				waiting := ofServer.count(func(x *wait) bool { return x.meets(during) })
				isLullInLongStall := waiting > 3*len(caught)
				if !isLullInLongStall && w.showStarvation(pauses, caught) && !w.isSwamped(during, caught) {
					found = append(found, w.starvedIn(pauses, run.extent(), ofServer[0].log))
				}
			}
		}
	}
	return found
}

// pausesIn returns the times at which one server's requests were waiting, and none arrived or ended.
func (w *window) pausesIn(ws waits) (pauses intervals) {
	marks := make([]int64, 0, 2*len(ws))
	for _, x := range ws {
		marks = append(marks, x.from, x.to)
	}
	slices.Sort(marks)
	marks = marks[sort.Search(len(marks), func(i int) bool { return marks[i] >= w.seconds[0].from }):]
	waiting, step := ws.times(), tick.Microseconds()
	for i := 1; i < len(marks); i++ {
		gap := interval{marks[i-1], marks[i]}
		if gap.length() < shortestPause || waiting.share(gap) < 1 {
			continue
		}
		// The quick requests cut the gap into shorter ones.
		from := gap.from
		for at := gap.from/step + 1; at <= gap.to/step; at++ {
			if at < gap.to/step && !w.wasActive(ws[0].log, at*step) {
				continue
			}
			if pause := (interval{from, at * step}); pause.length() >= shortestPause {
				pauses = append(pauses, pause)
			}
			from = (at + 1) * step
		}
	}
	return pauses
}

func (w *window) showStarvation(pauses intervals, caught waits) bool {
	during := pauses.extent()
	if len(caught) < waitsPerPause*max(2, len(pauses)) || !pauses.coverMostOf(during) {
		return false
	}
	inManyStages := mostStagesInOnePause(pauses, caught) >= stagesPerPause
	if !w.timesRequests(during) {
		return inManyStages && arriveInBunches(pauses, caught)
	}
	around := w.trafficIn(during.widened(time.Minute, time.Minute), nil)
	meanPause := pauses.share(during) * during.length().Seconds() / float64(len(pauses))
	missingRequests := around.perSecond(around.all().requests) * meanPause
	if inManyStages {
		return missingRequests >= waitsPerPause || arriveInBunches(pauses, caught)
	}
	// Clients that wait for each answer also fall silent behind a stalled etcd.
	etcdStalls := w.events.of(evidence.SlowFdatasync, evidence.LateHeartbeat, evidence.Defragmentation,
		evidence.SlowReadIndex, evidence.ConnectionFailed).times(clockSlack)
	areEnough := min(int(missingRequests), len(pauses), caught.clients()) >= fewestUntimed
	areUntimed := isNearlyAll(len(caught.of(spans.Unknown)), len(caught))
	return areEnough && areUntimed && !etcdStalls.meets(during) && arriveInBunches(pauses, caught)
}

// isSwamped reports whether the server stood still under one client's load, which is then the root.
func (w *window) isSwamped(during interval, caught waits) bool {
	if _, _, surged := w.surgingClient(during); surged {
		return true
	}
	// A burst of new connections can freeze a server for a moment.
	mayBeBurst := during.length() < runGap || !w.timesRequests(during)
	if ofBusiest := groupBy(caught, (*wait).client)[0]; mayBeBurst && 3*len(ofBusiest) > 2*len(caught) {
		return true
	}
	return slices.ContainsFunc(w.heavyLists, func(lists clientLoad) bool {
		return lists.meets(during) && (lists.surged || lists.waits.atOnce() >= caught.atOnce()/2)
	})
}

func mostStagesInOnePause(pauses intervals, caught waits) (most int) {
	stagesIn := map[interval]uint{}
	for _, w := range caught {
		stage := w.stage()
		for _, pause := range pauses.touching(w.interval) {
			if stage >= 0 && w.holds(pause) && w.took >= pause.length() {
				stagesIn[pause] |= 1 << stage
				most = max(most, bits.OnesCount(stagesIn[pause]))
			}
		}
	}
	return most
}

// arriveInBunches reports whether most requests arrived just as a pause ended.
func arriveInBunches(pauses intervals, caught waits) bool {
	return caught.mostly(func(w *wait) bool {
		return w.from < pauses[0].from || pauses.meets(instant(w.from).widened(shortestPause/2, shortestPause/2))
	})
}

func (w *window) starvedIn(pauses intervals, run interval, server *log) candidate {
	// The backlog is served just after, and is the rest of the run if the pauses are most of it.
	during := pauses.extent()
	if during.length() > run.length()/2 {
		during = run
	}
	longest := slices.MaxFunc(pauses, func(a, b interval) int { return cmp.Compare(a.length(), b.length()) })
	return candidate{
		certainty: Likely, nodes: []*log{server},
		waits: w.during(during.widened(0, clockSlack)).where(func(x *wait) bool {
			return !x.isRequest() || w.logs.onSameNode(x.log, server)
		}),
		events: w.events.of(evidence.EtcdCallFailed).withError(evidence.Deadline).during(during),
		detail: words.Textf("The API server's own process stood still: %s, for up to %s, no request arrived or ended, "+
			"and requests lost that time in whatever stage they were in.",
			howOften(len(pauses)), words.Duration(longest.length())),
	}
}

// findSlowOwnWork is for CPU throttling, which is too fine to show as pauses. Many
// stages are slow at once, even those that need nothing but the server, and etcd reports nothing.
func findSlowOwnWork(w *window) (found []candidate) {
	etcdTrouble := w.events.of(evidence.SlowRead, evidence.SlowApply, evidence.SlowSQL, evidence.SlowFdatasync,
		evidence.LateHeartbeat, evidence.Defragmentation).times(clockSlack)
	for _, during := range w.manyStages {
		// The server was no better just before and after, when fewer stages happened to show it.
		for _, run := range timesOf(w.waits, 0).touching(during) {
			if w.manyStages.share(run) >= 0.25 {
				during = during.union(run)
			}
		}
		all := w.during(during)
		ownWorkWasSlow := all.where((*wait).isServersOwnWork).clients() > 1
		if ownWorkWasSlow && !etcdTrouble.meets(during) && !w.isUnderLoad(during) && !w.isSwamped(during, all) {
			found = append(found, candidate{certainty: Likely, waits: all, nodes: w.nodeIfAlone(all),
				detail: words.Textf(
					"Requests were slow in four or more unrelated stages at once, by %s. Even receiving and sending "+
						"were, "+
						"so the API server's own process was probably short of CPU.",
					typically(all.typical(), all.longest()))})
		}
	}
	return found
}

// findSlowAmongPeers finds a server that was slow while its peers served well. The fault
// is then on its node. It is the server's own process if even work that needs nothing else
// was slow, and the member beside it has no slow call to report.
func findSlowAmongPeers(w *window) (found []candidate) {
	// Decoding, encoding and sending one object take well under a millisecond on a server that runs.
	const slowOwnWork = 50 * time.Millisecond
	wasSlowAtOwnWork := func(x *wait) bool {
		return !x.isList() && x.TimeIn(spans.RequestBody, spans.Response, spans.CPU) >= slowOwnWork
	}
	etcdTrouble := w.events.of(evidence.SlowRead, evidence.SlowApply, evidence.SlowFdatasync, evidence.SlowReadIndex)
	for _, ofServer := range w.byServer(w.unusualWaits().where((*wait).isSlowRequest)) {
		for _, run := range ofServer.runs() {
			if len(run) < manyWaits || !w.isAloneAmongPeers(run) {
				continue
			}
			during, server, shown := run.extent(), run[0].log, run.where(wasSlowAtOwnWork)
			if 10*len(shown) < len(run) || shown.clients() < 2 {
				continue
			}
			ofMember := etcdTrouble.during(during).where(func(e *event) bool {
				return w.logs.onSameNode(e.log, server)
			})
			if 10*ofMember.count() < len(run) && !w.isUnderLoad(during) && !w.isSwamped(during, run) {
				found = append(found, candidate{
					certainty: Likely, nodes: []*log{server},
					waits: w.during(during).where(func(x *wait) bool { return w.logs.onSameNode(x.log, server) }),
					detail: words.Textf("One API server's own process was probably short of CPU: its requests took "+
						"%s, "+
						"and even receiving and sending were slow, while its peers served theirs well.",
						typically(run.median((*wait).length), longestRequest(run))),
				})
			}
		}
	}
	return found
}

func describeStarved(s story) (summary, next words.Text) {
	return s.detail, "Look at the server's host, not at etcd or the webhooks: CPU limits " +
		"(container_cpu_cfs_throttled_seconds_total), steal time, and swapping or memory pressure."
}
