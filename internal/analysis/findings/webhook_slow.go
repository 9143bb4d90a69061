package findings

import (
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/spans"
)

// webhookSlow finds the admission webhooks that answered late.
//
// A block times each call. An audit event only adds them up, and lists the
// mutating ones, so it names a webhook only if one was on every slow request.
// Where the logs have no account of all traffic, a crowd of calls from one client
// may be slow because of the crowd, and is left alone.
func webhookSlow(q *inquiry) {
	for _, calls := range groupBy(q.free(spans.Webhook), subjectOf) {
		name := nameIn(&q.subjects, calls[0].subject)
		for _, episode := range calls.spells(episodeGap) {
			if q.mayBeFlood(episode) {
				continue
			}
			for _, spell := range episode.spells(spellGap) {
				q.add(claim{kind: WebhookSlow, culprit: name, certainty: Shown, waits: spell, tell: q.tellWebhookSlow})
			}
		}
	}
	for _, spell := range q.free(webhooks).spells(spellGap) {
		around := cover{spell.extent().widened(spellGap, spellGap)}
		if q.mayBeFlood(q.during(around, q.freeFor(spans.Webhook, webhooks))) {
			continue
		}
		c := claim{kind: WebhookSlow, certainty: Shown, waits: spell, tell: q.tellWebhookSlow}
		if suspects := q.suspects(spell); len(suspects) == 1 {
			c.culprit, c.certainty = suspects[0], Likely
		} else if other := q.onlyWebhookAt(spell.extent()); other != nil && len(other.waits) >= len(spell) {
			c.kind, c.culprit, c.certainty, c.tell = other.kind, other.culprit, Likely, other.tell
		}
		q.add(c)
	}
}

// suspects returns the webhooks that were called by all the requests that list theirs.
func (q *inquiry) suspects(ws waits) (common []string) {
	for i, group := range groupBy(ws, subjectOf) {
		called := strings.Split(nameIn(&q.subjects, group[0].subject), ",")
		if i == 0 {
			common = called
		}
		common = slices.DeleteFunc(common, func(name string) bool {
			return name == "" || !slices.Contains(called, name)
		})
	}
	return common
}

// onlyWebhookAt returns the largest claim of the one webhook that was slow at a time, or nil.
func (q *inquiry) onlyWebhookAt(during interval) (only *claim) {
	for _, w := range q.during(cover{during}, q.waitingFor(spans.Webhook)) {
		if w.isFree() {
			continue
		}
		switch c := q.claims[w.claim-1]; {
		case c.kind != WebhookSlow && c.kind != WebhookDown:
		case only != nil && only.culprit != c.culprit:
			return nil
		case only == nil || len(c.waits) > len(only.waits):
			only = c
		}
	}
	return only
}

func (q *inquiry) tellWebhookSlow(c *claim) (summary, next Prose) {
	const metric = "apiserver_admission_webhook_admission_duration_seconds"
	if c.culprit != "" {
		return say("The admission webhook %s answered late: requests waited %s for it.", quote(c.culprit),
				typically(c.waits)),
			"Check that webhook's pods for CPU throttling and slow calls of their own, and narrow its rules or " +
				"selectors so that fewer writes wait for it. " + metric + " shows its trend."
	}
	summary = say("An admission webhook answered late, and these logs do not say which: requests waited %s.",
		typically(c.waits))
	if suspects := q.suspects(c.waits); len(suspects) > 0 {
		summary += say(" It is one of %s.", names(suspects))
	}
	return summary, "Look at " + metric + " by name, or run the API server with --vmodule=trace=2, whose blocks " +
		"name it."
}
