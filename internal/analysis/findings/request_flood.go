package findings

import (
	"net/http"
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// RequestFlood is a client that sent so many requests that it filled a queue, or the server.
const RequestFlood Kind = "request-flood"

var requestFlood = rule{
	kind: RequestFlood, find: findRequestFlood, describe: describeRequestFlood,
	doc: Doc{
		Means: "One client sent far more requests than usual, and filled a priority level or the server.",
		ToldBy: "That client has many slow or refused requests, at three times its usual rate or more. A busy " +
			"client suffers most from any fault, so it is the cause only if its rate rose or, in logs with no " +
			"calm time, if it filled a queue with two thirds of all requests.",
		Confirm: "`apiserver_flowcontrol_current_inqueue_requests` shows which priority level was full.",
		Cure: "Find what changed in that client, and lower its rate or its workers. A FlowSchema that gives it a " +
			"priority level of its own protects the rest.",
	},
}

const (
	// minRateWhenServedSlowly is higher than busyRate, since a slow server makes its victims try again.
	minRateWhenServedSlowly = 2 * busyRate
	// minShareWithNoCalm is twice what all others sent. Where no usual rate is known, only size can point at a client.
	minShareWithNoCalm = 2.0 / 3
)

func findRequestFlood(w *window) (found []candidate) {
	for _, flood := range slices.Concat(w.floods, w.findFloodsByQueueing()) {
		isOwn := func(x *wait) bool { return x.sender() == flood.sender }
		found = append(found, candidate{
			culprit: flood.sender.name(), certainty: Likely, waits: w.slowedBy(flood, isOwn),
			detail: floodDetail(flood, flood.waits.where(isOwn)), mayBeSymptom: !flood.waits.mostly(isOwn),
		})
	}
	return found
}

// findFloods returns the clients that had a crowd of slow requests, and sent far more than usual.
func (w *window) findFloods() (floods []clientLoad) {
	if !w.hasTraffic() {
		return nil
	}
	slowUnderLoad := w.waits.where(func(x *wait) bool {
		return x.isRequest() && x.isMain && !x.sender().isTheServer() &&
			x.is(spans.Queue, spans.Unknown, spans.Webhook, someWebhooks, spans.Etcd)
	})
	etcdStalls := w.waits.where(func(x *wait) bool { return x.is(spans.Etcd) && x.took >= evidence.Slow }).times()
	for _, ofSender := range groupBy(slowUnderLoad, (*wait).sender) {
		crowds := slices.DeleteFunc(ofSender.runs(), func(run waits) bool { return !isCrowd(run) })
		repeats := timesOf(slices.Concat(crowds...), runGap)
		for _, run := range crowds {
			if flood, isFlood := w.judgeCrowd(run, repeats, etcdStalls); isFlood {
				floods = append(floods, flood)
			}
		}
	}
	return floods
}

func isCrowd(run waits) bool {
	return run.count(isRefused) >= crowd || len(run) >= crowd && run.atOnce() >= crowd
}

func isRefused(w *wait) bool { return w.Status == http.StatusTooManyRequests }

// judgeCrowd tells a flood from a busy client whose requests piled up because they were served slowly.
func (w *window) judgeCrowd(run waits, repeats, etcdStalls intervals) (flood clientLoad, isFlood bool) {
	flood = clientLoad{sender: run[0].sender(), waits: run, interval: run.extent()}
	traffic := w.compare(flood.interval, repeats)
	accepted := run.where(func(x *wait) bool { return !isRefused(x) })
	servedSlowly := etcdStalls.coverMostOf(flood.interval) || accepted.median((*wait).timeInCalls) >= evidence.Slow
	if servedSlowly { // refused requests may then be retries, so only the accepted ones count
		flood.change = traffic.suddenChange(flood.sender, acceptedRequests)
		flood.surged = flood.change.isSurge()
		return flood, flood.surged && flood.change.during >= minRateWhenServedSlowly
	}
	flood.change = traffic.gradualChange(flood.sender, allRequests)
	flood.surged = flood.change.isSurge()
	filledQueue := run.mostly(waitingFor(spans.Queue)) || run.count(isRefused) >= crowd
	dominates := !flood.change.hasCalm && flood.change.share >= minShareWithNoCalm && filledQueue
	return flood, (flood.surged || dominates) && flood.change.during >= busyRate
}

// findFloodsByQueueing blames each run of queued requests on the busiest sender, if its rate surged.
// That finds a client whose own requests stayed quick.
func (w *window) findFloodsByQueueing() (floods []clientLoad) {
	queued := w.waits.of(spans.Queue)
	if len(queued) < crowd {
		return nil
	}
	slowCalls := w.waits.where(func(x *wait) bool {
		isCall := x.is(spans.Etcd, spans.Webhook, someWebhooks, conversion, spans.Authorization, spans.Aggregated)
		return isCall && x.took >= evidence.Slow
	}).times()
	for _, run := range queued.runs() {
		during := run.extent()
		if len(run) < crowd || slowCalls.coverMostOf(during) || w.isUnderLoad(during) {
			continue
		}
		if s, its, found := w.surgingClient(during); found && !s.isTheServer() {
			floods = append(floods, clientLoad{sender: s, waits: run, interval: during, change: its, surged: true})
		}
	}
	return floods
}

func floodDetail(flood clientLoad, own waits) words.Text {
	detail := words.Textf(" with %s a second, most of all that was sent.", rate(flood.change.during))
	if flood.surged {
		detail = words.Textf(": its requests came at %s.", flood.change.text())
	}
	if len(own) > 0 {
		commonest, howMany := groupBy(own, (*wait).operation)[0], words.Text(" Most were ")
		if 2*len(commonest) <= len(own) {
			howMany = " Some were "
		}
		detail += howMany + words.Quote(commonest[0].Operation)
		if waiting := own.atOnce(); waiting >= crowd {
			detail += words.Textf(", with about %.0f waiting at once", waiting)
		}
		detail += "."
		if proxies := namesOf(own, func(w *wait) string { return w.Impersonator }); len(proxies) > 0 {
			detail += words.Textf(" They came through %s, which impersonates that user. A FlowSchema matches the user.",
				names(proxies))
		}
	}
	return detail
}

func describeRequestFlood(s story) (summary, next words.Text) {
	return who(s.culprit) + " flooded the server" + s.detail,
		"Find what changed in that client, and lower its rate or its workers. A FlowSchema that gives it a " +
			"priority level of its own protects the rest; apiserver_flowcontrol_current_inqueue_requests shows the " +
			"queue."
}
