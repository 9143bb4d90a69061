package findings

import (
	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// authentication finds the times at which that stage was slow, by its figure, or
// at which the authenticator could not be asked. A bad token is its client's own
// fault, and while etcd is in trouble, looking up a service account times out too.
func authentication(q *inquiry) {
	tell := func(c *claim) (summary, next Prose) {
		summary = say("Authentication failed %s, because what checks the tokens did not answer.",
			times(c.events.count()))
		if len(c.waits) > 0 {
			summary = say("Authentication was slow: it took %s for %s.", typically(c.waits), q.whose(c.waits))
		}
		return summary, "Check what vouches for those users: the token webhook or the OIDC issuer. " +
			"A longer --authentication-token-webhook-cache-ttl spares calls to a webhook."
	}
	for _, spell := range q.free(spans.Authentication).spells(spellGap) {
		q.add(claim{kind: Authentication, certainty: Shown, waits: spell, tell: tell})
	}

	troubled := q.troubled()
	said := q.freeEvents(evidence.AuthenticationFailed).withFault(evidence.Unreachable, evidence.Deadline).
		where(func(b *events.Burst) bool { return !troubled.meets(timeOf(b).widened(slack, 0)) })
	for _, run := range said.runs(episodeGap) {
		// A client that hangs up also cancels its own authentication.
		if unreachable := run.withFault(evidence.Unreachable); unreachable.occasions() >= several {
			q.add(claim{
				kind: Authentication, certainty: Shown, events: run, isProven: true, failures: run.count(), tell: tell,
			})
		}
	}
}

// whose names the users of some requests, or else their clients.
func (q *inquiry) whose(ws waits) Prose {
	var all []string
	for _, group := range groupBy(ws, senderOf) {
		if name := q.clientName(group[0]); name != "" {
			all = append(all, name)
		}
	}
	if len(all) == 0 {
		return "clients that the log does not name"
	}
	return names(all)
}
