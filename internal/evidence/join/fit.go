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

	// A crowd of more candidates than this cannot be told apart.
	crowd = 64

	never = time.Hour
)

// A fit is a part that may belong to a request. Its misfit is the time between
// the two that the match leaves unexplained.
type fit struct {
	part   *entry
	by     string
	misfit time.Duration
}

func (e *entry) contains(part *entry) bool {
	// Starts are cut to milliseconds, so an end can be out by one.
	return e.start <= part.start && part.end <= e.end+time.Millisecond
}

// mayTake reports whether the request e and a part agree in time and fields.
func (e *entry) mayTake(part *entry) bool {
	switch {
	case part.start < e.start || part.start > e.end:
		return false
	case part.auditID != "" && e.auditID != "":
		// After a timeout the call outlasts its handler, so its end does not count.
		return part.auditID == e.auditID
	case !e.contains(part), part.EmptyAuditID && e.auditID != "":
		return false
	case part.webhook:
		return kube.WebhookServes(part.Root, e.Root)
	}
	// With no key, the start is all that tells one object from another.
	own := e.boundaries()
	return gap(own.ends, part.end) <= nearly && (part.hasKey || gap(own.starts, part.start) <= 2*link) &&
		kube.StorageServes(part.Root, e.Root)
}

// fits returns the parts that may belong to a request.
func (l *lane) fits(request *entry) []fit {
	var fits []fit
	var webhooks []*entry
	for _, part := range l.parts {
		switch {
		case !request.mayTake(part):
		case part.auditID != "" && request.auditID != "":
			fits = append(fits, fit{part, kube.JoinedByAuditID, request.boundaries().misfit(part)})
		case part.webhook:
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
	if e.own == nil {
		e.own = new(boundaries)
		e.own.add(e)
	}
	return e.own
}

func (b *boundaries) add(e *entry) {
	b.starts, b.ends = append(b.starts, e.start), append(b.ends, e.end)
	for _, step := range e.Root.Children[:min(crowd, len(e.Root.Children))] {
		b.starts = append(b.starts, time.Duration(step.Start.UnixNano()))
		b.ends = append(b.ends, time.Duration(step.End.UnixNano()))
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
			if apart := (slower.start - w.start).Abs(); apart <= nearly && slower.end > w.end && slower.Root.Name != w.Root.Name &&
				kube.RunsInParallel(w.Root) && kube.RunsInParallel(slower.Root) {
				misfit = min(misfit, lead[i]+tail[k]+apart)
			}
		}
		if misfit < never {
			fits = append(fits, fit{w, kube.JoinedByTime, misfit})
		}
	}
	return fits
}
