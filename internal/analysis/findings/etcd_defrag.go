package findings

import (
	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// etcdDefrag finds the defragmentations that held requests up.
//
// A member serves nothing while it is defragmented, and then everything at once.
// One that no API server was using harms nobody, so some request must have
// waited until the moment that it finished.
func etcdDefrag(q *inquiry) {
	mayBeEtcd := q.freeFor(spans.Etcd, spans.Unknown)
	started, ofDisk := q.logged.of(evidence.DefragStarted), q.logged.of(evidence.SlowFdatasync, evidence.LateHeartbeat)
	for _, done := range q.logged.of(evidence.Defragmentation) {
		during, logged := timeOf(done), bursts{done}
		starts := started.where(func(b *events.Burst) bool {
			return b.Source == done.Source && !b.End.After(done.End) && done.Start.Sub(b.End) < 10*episodeGap
		})
		if len(starts) > 0 && done.Longest == 0 { // 3.4 does not say how long it took
			during.from, logged = timeOf(starts[len(starts)-1]).from, bursts{starts[len(starts)-1], done}
		}
		released := q.during(cover{{during.to, during.to}}, func(w wait) bool {
			return mayBeEtcd(w) && during.widened(slack, slack).holds(w.interval)
		})
		if during.length() < evidence.Slow || len(released) == 0 {
			continue
		}
		// What the member logs of its disk meanwhile is the defragmentation's doing.
		logged = logged.and(ofDisk.where(func(b *events.Burst) bool {
			return b.Source == done.Source && during.widened(slack, slack).holds(timeOf(b))
		}))
		q.add(claim{
			kind: EtcdDefrag, certainty: Shown, waits: q.during(cover{during}, q.freeFor(spans.Etcd)), events: logged,
			isWide: true,
			tell: func(c *claim) (summary, next Prose) {
				all := c.events.of(evidence.Defragmentation)
				summary = say("An etcd member was defragmented, and served nothing for %s.",
					words.Duration(during.length()))
				if all.count() > 1 {
					summary = say("etcd was defragmented %s, and each time the member served nothing, for up to %s.",
						times(all.count()), words.Duration(max(all.longest(), during.length())))
				}
				return sentences(summary, q.byMembers(all)),
					"Find what runs etcdctl defrag. Defragment one member at a time, in a quiet hour, " +
						"and take it out of the API servers' --etcd-servers first."
			},
		})
	}
}
