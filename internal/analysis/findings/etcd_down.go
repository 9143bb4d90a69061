package findings

import (
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// etcdDown finds the times at which the API server could not reach etcd.
//
// Its client says so, but goes on saying so of one dead member while the others
// serve it well. So where requests are known, they must have been held up all
// the while, and few can have got through. With no word from the API server, a
// member that started just as the waiting requests were let go was down before.
func etcdDown(q *inquiry) {
	mayBeEtcd, isEtcd := q.freeFor(spans.Etcd, spans.Unknown), q.freeFor(spans.Etcd)
	restarts := q.logged.of(evidence.EtcdStarted, evidence.EtcdStopped)
	serving := q.logged.of(evidence.ServerStarted)
	said := q.freeEvents(evidence.ConnectionFailed, evidence.EtcdCallFailed, evidence.EtcdError)

	const backoff = 20 * time.Second // gRPC dials ever less often
	for _, run := range said.withFault(evidence.Unreachable).runs(backoff) {
		if !isEtcdAddress(run) {
			continue
		}
		during := run.extent()
		held := q.during(cover{during.widened(slack, slack)}, mayBeEtcd)
		middle := during.widened(-slack, -slack)
		gotThrough := held.count(func(w wait) bool { return !w.is(failed) && middle.holds(w.interval) })
		isOutage := len(held) > 0 && 4*gotThrough < len(held) && held.cover(spellGap).share(during) >= 0.5
		// A server dials etcd before it serves, and the two often start together.
		isStart := slices.ContainsFunc(serving, func(b *events.Burst) bool {
			return during.widened(0, startUp).meets(timeOf(b)) && during.length() < startUp
		})
		isProven := len(held) == 0 && !q.seesAllRequests(during) && !isStart && run.count() >= several
		if isOutage || isProven {
			q.add(claim{
				kind: EtcdDown, certainty: Shown, waits: held.where(isEtcd), isWide: true, isProven: isProven,
				events:   run.and(restarts.during(during.widened(spellGap, backoff))),
				failures: run.of(evidence.EtcdError).count(), tell: q.tellDown,
			})
		}
	}

	for _, start := range q.freeEvents(evidence.EtcdStarted) {
		held := q.during(cover{timeOf(start)}, func(w wait) bool {
			return mayBeEtcd(w) && w.from < timeOf(start).from-slack.Microseconds()/2
		})
		if len(held) >= several && held.most(func(w wait) bool { return w.end().Sub(start.End) < startUp }) {
			q.add(claim{
				kind: EtcdDown, certainty: Likely, waits: q.during(cover{timeOf(start).widened(0, slack)}, isEtcd),
				events: q.freeEvents(evidence.PeerUnreachable, evidence.EtcdStopped).
					during(held.extent().widened(slack, 0)).and(bursts{start}),
				isWide: true, tell: q.tellDown,
			})
		}
	}
}

// isEtcdAddress tells etcd from the server's other gRPC peers, such as a KMS
// plug-in or a collector of traces. Only to etcd does it keep a connection for
// each resource, and these all fail together.
func isEtcdAddress(run bursts) bool {
	const connections = 20
	return slices.ContainsFunc(run, func(b *events.Burst) bool {
		return b.Kind != evidence.ConnectionFailed || strings.HasSuffix(b.Subject, ":2379")
	}) || run.count() >= connections && run.count() >= several*run.occasions()
}

func (q *inquiry) tellDown(c *claim) (summary, next Prose) {
	summary = "An etcd member was down: requests waited until it started again."
	if failures := c.events.withFault(evidence.Unreachable); len(failures) > 0 {
		at := Prose("")
		if addresses := failures.where(isClients).values(bySubject); addresses != nil {
			at = " at " + names(addresses)
		}
		summary = say("etcd%s could not be reached: from %s, connections were refused or broke %s.",
			at, q.clock(failures[0].Start), times(failures.count()))
	}
	next = "See whether that member's process is running, and read its log and its host's from just before. " +
		"If it ran all the while, check the network to it."
	if starts := c.events.of(evidence.EtcdStarted); len(starts) > 0 {
		last := starts[len(starts)-1]
		summary += say(" The member in %s started at %s.", quote(last.Source), q.clock(last.End))
		next = "Find why that member stopped: the end of its earlier log, and its host's for an OOM kill or a failed " +
			"liveness probe. With every member in --etcd-servers, the API server can do without one."
	}
	return summary, next
}
