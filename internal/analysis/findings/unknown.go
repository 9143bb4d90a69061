package findings

import (
	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// unknown takes what is left, and says what is known of it and which log would
// say more. Where no request is timed, timeouts that go on are all there is.
func unknown(q *inquiry) {
	for _, spell := range q.waits.where(func(w wait) bool { return w.isFree() && w.is(isRequest) }).spells(spellGap) {
		c := claim{kind: Unknown, certainty: Likely, waits: spell, isWide: true, tell: q.tellUnknown}
		if own := groupBy(spell, senderOf)[0]; len(own) >= many && 10*len(own) >= 9*len(spell) {
			c.victim = q.clientName(own[0])
		}
		q.add(c)
	}
	troubled := q.troubled()
	said := q.freeEvents(evidence.RequestTimedOut).where(func(b *events.Burst) bool {
		return !troubled.meets(timeOf(b).widened(3*spellGap, 3*spellGap))
	})
	for _, run := range said.runs(3 * spellGap) {
		if run.occasions() >= 2*several && !q.seesAllRequests(run.extent()) {
			q.add(claim{
				kind: Unknown, certainty: Likely, events: run, isWide: true, isProven: true, failures: run.count(),
				tell: q.tellUnknown,
			})
		}
	}
}

func (q *inquiry) tellUnknown(c *claim) (summary, next Prose) {
	const (
		audit  = "an audit log at the level Metadata"
		blocks = "the API server's log with --vmodule=trace=2"
	)
	ws := c.waits
	if len(ws) == 0 {
		return say("%s timed out%s, and these logs do not say why.", words.Count(c.events.count(), "request"),
				onWhat(c.events)),
			"Add etcd's log, and " + audit + " or " + blocks + "."
	}
	if ws.most(func(w wait) bool { return w.fault == cacheBehind }) {
		return sentences("Requests failed because the watch cache was filling, or lacked the revision that they "+
				"asked for. These logs do not say why it was behind.", q.inCommon(ws)),
			"A server that has just started does this. Otherwise look in its log for \"cacher\", and add etcd's log."
	}
	summary = say("Requests were slow, by %s, and these logs do not say why.", typically(ws))
	if ws.most(with(isQuick)) {
		status := groupBy(ws, func(w wait) uint16 { return w.status })[0][0].status
		summary = say("Requests failed at once, most with status %d, and these logs do not say why.", status)
	}
	summary = sentences(summary, q.inCommon(ws), q.whatChanged(ws))

	switch main := groupBy(ws, func(w wait) uint8 { return w.cause })[0]; q.causeOf(main[0]) {
	case spans.Queue:
		return summary + " They waited for a seat, or were refused one.",
			"See which priority level was full in apiserver_flowcontrol_current_inqueue_requests, and what held " +
				"its seats."
	case webhooks:
		return summary + " They waited for a webhook: it was slow, or that client swamped it.", "Add " + blocks + "."
	case spans.Webhook:
		return summary + say(" About %.0f at once waited for %s: it was slow, or that client swamped it.",
				main.atOnce(), quote(q.subjects.All[main[0].subject])),
			"Add " + audit + ", which shows whether that client sent more than usual."
	case spans.Unknown:
	default:
		return summary + say(" The time went in the stage %s.", q.causeOf(main[0])),
			"Check the API server's CPU and memory at that time, and add etcd's log and " + audit +
				" if they are missing."
	}
	switch {
	case ws.most(with(isQuick)):
		next = "Read the errors with show --errors, and add the API server's own log if it is missing."
	case !ws.most(with(isMeasured)):
		next = "The time may be in authentication, authorization or the queue, which the audit log measures " +
			"from 1.33, and so do \"HTTP\" lines (-v=3). For the handler, add " + blocks + ", and etcd's log."
	case !ws.most(with(hasBlock)):
		next = "No audit figure measures a write to etcd or a conversion. Add etcd's log, or " + blocks + "."
	default:
		next = "Add etcd's log and " + audit + ", whose figures divide the handler's time. -v=4 prints every step."
	}
	return summary, next
}

// inCommon says what nearly all the requests shared.
func (q *inquiry) inCommon(ws waits) Prose {
	var shared Prose
	if alike := groupBy(ws, func(w wait) uint16 { return w.operation })[0]; 10*len(alike) >= 9*len(ws) {
		shared += " " + quote(q.operations.All[alike[0].operation])
	}
	if alike := groupBy(ws, senderOf)[0]; 10*len(alike) >= 9*len(ws) && q.clientName(alike[0]) != "" {
		shared += " from " + who(q.clientName(alike[0]))
	}
	if shared == "" {
		return ""
	}
	return "Nearly all were" + shared + "."
}
