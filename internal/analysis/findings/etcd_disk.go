package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// etcdDisk finds the times at which etcd's writes to disk were slow.
//
// A slow fdatasync shows it. etcd logs that only from 1 s, but a leader sends its
// heartbeats from the loop that syncs, so it is late with them again and again
// while syncs are shorter. A slow network delays no sending. A leader that was
// paused is late once, and one that a client's load leaves short of CPU is the
// only member to apply slowly.
func etcdDisk(q *inquiry) {
	mayBeEtcd, isEtcd := q.freeFor(spans.Etcd, spans.Unknown), q.freeFor(spans.Etcd)
	applies := q.logged.of(evidence.SlowApply).where(func(b *events.Burst) bool { return b.Longest >= evidence.Slow })
	for _, logged := range q.freeEvents(evidence.SlowFdatasync, evidence.LateHeartbeat).runs(episodeGap) {
		syncs, certainty := logged.of(evidence.SlowFdatasync), Shown
		if len(syncs) == 0 {
			certainty = Likely
		}
		var kept bursts
		for _, run := range logged.runs(3 * spellGap) {
			isLoad := len(applies.during(run.extent()).values(bySource)) < 2 && q.isUnderLoad(run.extent())
			// Had a sync made a heartbeat 1 s late, etcd would have logged the sync.
			isPause := run.longest() >= time.Second && run.occasions() < several
			if len(run.of(evidence.SlowFdatasync)) > 0 || !isLoad && !isPause {
				kept = append(kept, run...)
			}
		}
		if len(syncs) == 0 && kept.occasions() < several {
			continue
		}
		times := coverOf(kept.cover(slack), spellGap)
		isBlind := !q.seesAllRequests(kept.extent())
		harmedNone := q.hasFewer(1, times, mayBeEtcd) || len(syncs) == 0 && q.hasFewer(several, times, isEtcd)
		if harmedNone && !isBlind {
			continue
		}
		q.add(claim{
			kind: EtcdDisk, certainty: certainty, waits: q.during(times, isEtcd), events: kept, isWide: true,
			isProven: isBlind && (syncs.count() >= 2 || kept.occasions() >= 2*several), tell: q.tellDisk,
		})
	}
}

func (q *inquiry) tellDisk(c *claim) (summary, next Prose) {
	const check = "Check etcd_disk_wal_fsync_duration_seconds, whose p99 should be under 10ms, " +
		"and what else writes to that disk. "
	syncs, heartbeats := c.events.of(evidence.SlowFdatasync), c.events.of(evidence.LateHeartbeat)
	if len(syncs) == 0 {
		return say("etcd's disk was probably slow: its leader logged %s. No sync took the 1s from which etcd logs it.",
				counted(heartbeats, "late heartbeat")),
			check + "If that is well, check etcd's CPU."
	}
	summary = say("etcd's disk was slow: etcd logged %s", counted(syncs, "slow fdatasync"))
	if len(heartbeats) > 0 {
		summary += say(", and %s", counted(heartbeats, "late heartbeat"))
	}
	return sentences(summary+".", q.byMembers(syncs)), check + "etcd needs a fast disk of its own."
}
