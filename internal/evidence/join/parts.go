package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
)

const (
	// nearly is how soon a handler moves on after a call to etcd returns.
	nearly = 6 * time.Millisecond

	// link is the most that passes between the calls of one request: decoding,
	// in-process admission, and calls too fast to be printed.
	link = 25 * time.Millisecond
)

// A fit is a part that may belong to a parent.
type fit struct {
	part   *entry
	by     string
	misfit time.Duration
}

func (e *entry) contains(part *entry) bool {
	// Starts are cut to milliseconds, so an end can be out by one. But a part is
	// printed before its parent, and klog's own stamps have microseconds.
	later := part.op.Printed - e.op.Printed
	return e.start <= part.start && part.end <= e.end+time.Millisecond &&
		(e.op.Printed == 0 || later <= 0 || later > time.Second)
}

// mayTake reports whether the parent e and a part agree in time and fields.
func (e *entry) mayTake(part *entry) bool {
	parent, child := e.block, part.block
	switch {
	case part.start < e.start || part.start > e.end:
		return false
	case child.auditID != "" && parent.auditID != "":
		// After a timeout the call outlasts its handler, so its end does not count.
		return child.auditID == parent.auditID
	case !e.contains(part), part.op.EmptyAuditID && parent.auditID != "":
		return false
	case parent.cacheKey != "":
		return child.auditID == "" && kube.FillsCache(child.root, parent.cacheKey)
	case child.isWebhook:
		return kube.WebhookServes(child.root, parent.root)
	}
	// With no key, the start is all that tells one object from another.
	own := e.boundaries()
	return gap(own.ends, part.end) <= nearly && (child.hasKey || gap(own.starts, part.start) <= 2*link) &&
		kube.StorageServes(child.root, parent.root)
}

// fits returns the parts that may belong to a request.
func (l *lane) fits(request *entry) []fit {
	var fits []fit
	var webhooks []*entry
	for _, part := range l.parts {
		switch {
		case !request.mayTake(part):
		case part.block.auditID != "" && request.block.auditID != "":
			fits = append(fits, fit{part, kube.JoinedByAuditID, request.boundaries().misfit(part)})
		case part.block.isWebhook:
			webhooks = append(webhooks, part)
		default:
			fits = append(fits, fit{part, kube.JoinedByTime, request.boundaries().misfit(part)})
		}
	}
	if len(webhooks) == 0 || len(webhooks) > crowd {
		return fits
	}
	var own boundaries
	own.add(request)
	for _, f := range fits {
		own.add(f.part)
		own.ends = append(own.ends, f.part.start)
	}
	return append(fits, chain(webhooks, own)...)
}

// boundaries are the moments at which a request began or finished something.
type boundaries struct{ starts, ends []time.Duration }

func (e *entry) boundaries() *boundaries {
	if e.block.own == nil {
		e.block.own = new(boundaries)
		e.block.own.add(e)
	}
	return e.block.own
}

func (b *boundaries) add(e *entry) {
	b.starts, b.ends = append(b.starts, e.start), append(b.ends, e.end)
	for _, step := range e.block.root.Children[:min(crowd, len(e.block.root.Children))] {
		b.starts = append(b.starts, sinceEpoch(step.Start))
		b.ends = append(b.ends, sinceEpoch(step.End))
	}
}

func (b *boundaries) misfit(part *entry) time.Duration {
	return min(gap(b.starts, part.start), 2*link) + min(gap(b.ends, part.end), 2*link)
}

func gap(moments []time.Duration, at time.Duration) time.Duration {
	least := never
	for _, moment := range moments {
		least = min(least, (at - moment).Abs())
	}
	return least
}

// chain returns the webhooks that lie on an unbroken run of calls from one of
// the request's boundaries to another. Containment alone proves little: a slow
// request contains the calls of every other that ran meanwhile.
func chain(webhooks []*entry, own boundaries) (fits []fit) {
	slices.SortStableFunc(webhooks, func(a, b *entry) int { return cmp.Compare(a.start, b.start) })
	linked := func(d time.Duration) time.Duration {
		if d < -time.Millisecond || d > link {
			return never
		}
		return max(d, 0)
	}
	lead, tail := make([]time.Duration, len(webhooks)), make([]time.Duration, len(webhooks))
	for i, w := range webhooks {
		lead[i] = linked(gap(own.starts, w.start))
		for k, earlier := range webhooks[:i] {
			lead[i] = min(lead[i], lead[k]+linked(w.start-earlier.end))
		}
	}
	for i, w := range slices.Backward(webhooks) {
		tail[i] = linked(gap(own.ends, w.end))
		for k := i + 1; k < len(webhooks); k++ {
			tail[i] = min(tail[i], tail[k]+linked(webhooks[k].start-w.end))
		}
	}
	for i, w := range webhooks {
		misfit := lead[i] + tail[i]
		// Of calls that start together, only the slowest leads on to something.
		for k, slower := range webhooks {
			a, b, apart := w.block.root, slower.block.root, (slower.start - w.start).Abs()
			if apart <= nearly && slower.end > w.end && a.Name != b.Name && kube.RunsInParallel(a) &&
				kube.RunsInParallel(b) {
				misfit = min(misfit, lead[i]+tail[k]+apart)
			}
		}
		if misfit < never {
			fits = append(fits, fit{w, kube.JoinedByTime, misfit})
		}
	}
	return fits
}
