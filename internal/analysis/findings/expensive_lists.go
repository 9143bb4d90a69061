package findings

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// ExpensiveLists is a client whose lists weighed on the server.
const ExpensiveLists Kind = "expensive-lists"

var expensiveLists = rule{
	kind: ExpensiveLists, find: findExpensiveLists, describe: describeExpensiveLists,
	doc: Doc{
		Means: "One client listed large collections again and again, which costs the server memory and CPU.",
		ToldBy: "That client has several lists going at once, and either sends far more with no `limit` than usual, " +
			"or its lists are slow in the server's own work.",
		Confirm: "Look at `apiserver_response_sizes` for that resource, and at the API server's memory.",
		Cure:    "Have the client watch through an informer, or list in pages with `limit` and a selector.",
	},
}

const (
	// listsAtOnce, on average, are more than a client that waits for each answer has.
	listsAtOnce = 3
	// fewestHeavyLists are two rounds of those.
	fewestHeavyLists = 2 * listsAtOnce
	// costlyList is the time in its handler below which a list was only waiting in the queue.
	costlyList = 100 * time.Millisecond

	listLess = "Have that client watch through an informer, or list in pages with limit and a selector."
)

func findExpensiveLists(w *window) (found []candidate) {
	for _, load := range w.heavyLists {
		lists := load.waits
		detail := words.Textf("loaded the server with lists of %s: about %.0f at once, each taking %s.",
			mainResource(lists), lists.atOnce(), typically(lists.median((*wait).length), longestRequest(lists)))
		if load.surged {
			detail += words.Textf(" Those with no limit came at %s.", load.change.text())
		}
		found = append(found, candidate{
			culprit: load.sender.name(), certainty: Likely, detail: detail,
			waits: w.slowedBy(load, func(x *wait) bool { return x.sender() == load.sender && x.isList() }),
		})
	}
	// One list at a time harms only its own client.
	for _, c := range w.transfers {
		if c.waits.mostly(hasLargeResponse) {
			c.staysWithCulprit = true
			c.detail = words.Textf("listed so many %s at once that the response took %s.",
				mainResource(c.waits), typically(c.waits.typical(), c.waits.longest()))
			found = append(found, c)
		}
	}
	return found
}

func mainResource(ws waits) words.Text {
	return words.Quote(groupBy(ws, (*wait).resource)[0][0].resource())
}

func hasLargeResponse(w *wait) bool { return w.LargeResponse }

func longestRequest(ws waits) time.Duration {
	return slices.MaxFunc(ws, func(a, b *wait) int { return cmp.Compare(a.length(), b.length()) }).length()
}

// findHeavyLists returns the clients that had several slow lists going at once, through their own doing.
func (w *window) findHeavyLists() (heavy []clientLoad) {
	lists := w.waits.where(func(x *wait) bool {
		if !x.isList() || !x.isMain || !x.isSlow() {
			return false
		}
		waitedElsewhere := x.Proxied || x.is(conversion, spans.Aggregated, spans.Authentication, spans.Authorization)
		return !waitedElsewhere && !x.sender().isTheServer()
	})
	for _, ofSender := range groupBy(lists, (*wait).sender) {
		repeats := timesOf(ofSender, runGap)
		for _, run := range ofSender.runs() {
			// Lists of a custom resource that wait for its conversion webhook look the same.
			mayBeConversion := run.mostly((*wait).isCustom) && run.mostly(waitingFor(spans.Unknown))
			if !areManyAtOnce(run) || run.median((*wait).timeInHandler) < costlyList || mayBeConversion {
				continue
			}
			if load, isHeavy := w.judgeLists(run, repeats); isHeavy {
				heavy = append(heavy, load)
			}
		}
	}
	return heavy
}

func areManyAtOnce(lists waits) bool {
	return len(lists) >= fewestHeavyLists && lists.atOnce() >= listsAtOnce
}

// judgeLists allows for anyone's lists piling up behind a stalled etcd. So the client must
// have sent far more than usual, or its lists must have been slow in their own work. Where
// the logs have no calm time, they must have taken far longer than all else.
func (w *window) judgeLists(lists waits, repeats intervals) (load clientLoad, isHeavy bool) {
	load = clientLoad{sender: lists[0].sender(), waits: lists, interval: lists.extent()}
	traffic := w.compare(load.interval, repeats)
	load.change = traffic.gradualChange(load.sender, unlimitedLists)
	if sent := traffic.during.of(load.sender); load.change.isSurge() {
		load.surged = 2*int(sent.unlimitedLists) >= len(lists) && sent.listTime >= listsAtOnce*load.length()
	}
	isOwnWork := waitingFor(spans.Response, spans.CPU)
	working := lists.where(func(x *wait) bool {
		return isOwnWork(x) || x.LargeResponse || x.other != nil && isOwnWork(x.other)
	})
	if load.surged || areManyAtOnce(working) {
		return load, true
	}
	// Before the handler, a slow authenticator holds up one client's lists alike.
	wereInHandler := lists.mostly(func(x *wait) bool { return x.FiltersTimed || x.usedStorage() })
	typical := lists.median((*wait).timeInHandler)
	if load.change.hasCalm || typical < evidence.Slow || !wereInHandler {
		return load, false
	}
	nearlyAsSlow := w.during(lists.times()...).count(func(x *wait) bool {
		return x.isMain && x.isRequest() && !x.isList() && x.timeInHandler() >= typical/3
	})
	return load, 2*nearlyAsSlow < len(lists)
}

func describeExpensiveLists(s story) (summary, next words.Text) {
	return who(s.culprit) + " " + s.detail,
		listLess + " Until then, a FlowSchema that gives it a small priority level of its own protects the rest."
}
