package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/words"
)

// WatchStorm is a client whose watches weighed on the server.
const WatchStorm Kind = "watch-storm"

var watchStorm = rule{
	kind: WatchStorm, find: findWatchStorm, describe: describeWatchStorm,
	doc: Doc{
		Means: "One client opened very many watches on one resource. The server encodes and sends every change once " +
			"for each of them.",
		ToldBy: "Requests became slow just after that client had opened a hundred watches or more. The logs have " +
			"a watch only once it has ended. The finding is always `likely`.",
		Confirm: "Look at `apiserver_longrunning_requests{verb=\"WATCH\"}` and `apiserver_watch_events_total` by " +
			"resource.",
		Cure: "Have the client share one informer for the resource, or narrow its watches with selectors.",
	},
}

const (
	// stormOfWatches on one resource are far more than a client's informers need.
	stormOfWatches = 100
	// stormLead is how long before the first slow request the watches may have been opened.
	stormLead = 30 * time.Second
)

// A watcher is a sender with what it watches.
type watcher struct {
	sender
	resource string
}

// stormGap is the longest pause between slow requests in one storm, which slows only a few.
const stormGap = 3 * runGap

func findWatchStorm(w *window) (found []candidate) {
	for _, run := range runsOf(w.unusualWaits().where((*wait).isSlowRequest), stormGap) {
		during := run.extent()
		// All clients watch anew when a server has restarted, and after an outage. Those are effects.
		onset := instant(during.from).widened(stormLead, runGap)
		if len(run) < manyWaits || w.starting.meets(onset) {
			continue
		}
		opened := w.watchesOpened(onset)
		var busiest watcher
		all := 0
		for one, n := range opened {
			all += n
			if n > opened[busiest] {
				busiest = one
			}
		}
		// Each kubelet watches every Secret and ConfigMap of its pods, one by one.
		n := opened[busiest]
		isStorm := n >= stormOfWatches && 2*n > all && busiest.user != kube.AllNodes
		if isStorm && run.clients() >= unrelatedClients {
			load := clientLoad{sender: busiest.sender, waits: run, interval: during}
			found = append(found, candidate{
				culprit: busiest.name(), certainty: Likely, waits: w.slowedBy(load, func(*wait) bool { return false }),
				mayBeSymptom: true, detail: words.Textf("%d watches on %s", n, words.Quote(busiest.resource)),
			})
		}
	}
	return found
}

func (w *window) watchesOpened(during interval) map[watcher]int {
	opened := map[watcher]int{}
	for _, s := range w.secondsIn(during) {
		counted, _ := s.countedTraffic()
		for _, t := range counted {
			for shape, n := range t.watches {
				opened[watcher{senderOf(shape.Client, shape.User), shape.Resource}] += n
			}
		}
	}
	return opened
}

func describeWatchStorm(s story) (summary, next words.Text) {
	return words.Textf("%s probably overloaded the server with its watches: requests became slow just as it opened %s.",
			who(s.culprit), s.detail),
		"Have that client share one informer for the resource, or narrow its watches with selectors. " +
			"apiserver_longrunning_requests shows how many are open."
}
