package findings

import "github.com/klog2otel/klog2otel/spans"

// authorization finds the times at which that stage was slow. Only its figure
// tells it from authentication and the queue, which also come before the handler.
func authorization(q *inquiry) {
	for _, spell := range q.free(spans.Authorization).spells(spellGap) {
		q.add(claim{kind: Authorization, certainty: Shown, waits: spell, tell: func(c *claim) (summary, next Prose) {
			return say("Authorization was slow: it took %s for %s.", typically(c.waits), q.whose(c.waits)),
				"Check the authorization webhook, which is asked when RBAC has no answer: " +
					"apiserver_authorization_webhook_duration_seconds. Without one, look for very many role bindings."
		}})
	}
}
