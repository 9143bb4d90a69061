package findings

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/spans"
)

// A wait is the part of a request's time that one cause took. A request has one
// for its main cause, and one for a second cause if that was slow by itself.
type wait struct {
	*request.Facts
	interval // the whole request's
	log      *log
	cause    spans.Cause
	took     time.Duration
	// webhook is the one that was waited for. For someWebhooks it lists the suspects, with commas between.
	webhook string
	// failed says that the request failed through no fault of its own.
	failed bool
	// endedInError says that the request's error, or the webhook's, names this cause. class is that error's.
	endedInError bool
	class        evidence.ErrorClass
	isMain       bool
	other        *wait // the request's other wait, if it has one

	// These are copied or worked out from the facts, which spares every pass over the waits a trip to memory.
	sentBy sender
	traits traits

	place    int // in the waits of the window that is being judged
	isJudged bool
	fault    *fault // that it belongs to, once it is judged
}

type traits struct {
	isRequest, isSlow, isGet, isList, isWrite, isCustom, isVague bool
	changesObject                                                bool // it updates or patches a named one
	stage                                                        int8 // the index in stages, or -1
	beforeHandler                                                time.Duration
}

// setTraits is for a wait whose cause is final.
func (w *wait) setTraits() {
	isRequest := w.Origin == request.FromClient
	w.sentBy = senderOf(w.Client, w.User)
	w.traits = traits{
		isRequest: isRequest, isSlow: !w.QuickFailure,
		isGet: w.Handler == "Get", isList: w.Handler == "List", isWrite: isRequest && !w.IsRead(),
		changesObject: (w.Handler == "Update" || w.Handler == "Patch") && w.Target.Name != "",
		beforeHandler: w.TimeIn(request.BeforeHandler...),
		isCustom:      !kube.IsBuiltIn(w.Target.Group), isVague: w.is(vagueCauses...),
		stage: int8(slices.IndexFunc(stages[:], func(causes []spans.Cause) bool { return w.is(causes...) })),
	}
}

// These causes are finer than a trace's.
const (
	conversion   spans.Cause = "conversion"
	auditing     spans.Cause = "audit"
	someWebhooks spans.Cause = "webhooks" // a total over several, or one that the logs do not name
)

// vagueCauses say where a request waited, and nothing of why.
var vagueCauses = []spans.Cause{spans.Unknown, spans.Queue, spans.Admission, spans.Cache, spans.CPU, spans.Conflict}

// These test a wait, or give a key to group waits by.

func (w *wait) isRequest() bool     { return w.traits.isRequest }
func (w *wait) isSlowRequest() bool { return w.traits.isRequest && w.traits.isSlow }
func (w *wait) isSlow() bool        { return w.traits.isSlow }
func (w *wait) hasFailed() bool     { return w.failed }
func (w *wait) isGet() bool         { return w.traits.isGet }
func (w *wait) isList() bool        { return w.traits.isList }
func (w *wait) isWrite() bool       { return w.traits.isWrite }
func (w *wait) isCustom() bool      { return w.traits.isCustom }
func (w *wait) isVague() bool       { return w.traits.isVague }
func (w *wait) client() string      { return w.sentBy.client }
func (w *wait) operation() string   { return w.Operation }
func (w *wait) webhookName() string { return w.webhook }
func (w *wait) group() string       { return w.Target.Group }
func (w *wait) sender() sender      { return w.sentBy }

// resource is such as "pods" or "things.example.com".
func (w *wait) resource() string {
	if w.Target.Group == "" {
		return w.Target.Resource
	}
	return w.Target.Resource + "." + w.Target.Group
}

// is reports whether the wait has any of the causes.
func (w *wait) is(causes ...spans.Cause) bool { return slices.Contains(causes, w.cause) }

// waitingFor returns a test for any of the causes.
func waitingFor(causes ...spans.Cause) func(*wait) bool {
	return func(w *wait) bool { return w.is(causes...) }
}

// mayBeForEtcd allows for the writes to etcd, which the audit log does not time.
func (w *wait) mayBeForEtcd() bool { return w.is(spans.Etcd, spans.Unknown) }

// usedStorage reports whether the request is known to have waited for etcd or the watch cache at all.
func (w *wait) usedStorage() bool { return w.TimeIn(spans.Etcd, spans.Cache) > 0 }

// These measure a wait.

func (w *wait) timeWaited() time.Duration { return w.took }

func (w *wait) timeInHandler() time.Duration { return w.length() - w.traits.beforeHandler }

func (w *wait) timeInCalls() time.Duration { return w.TimeIn(spans.Etcd, spans.Cache, spans.Webhook) }

type waits []*wait

// byArrival breaks ties by content, so that the order of the input changes nothing.
func byArrival(a, b *wait) int {
	if a.from != b.from {
		return cmp.Compare(a.from, b.from)
	}
	return cmp.Or(cmp.Compare(a.to, b.to), slices.Compare(a.ID[:], b.ID[:]), cmp.Compare(b.took, a.took))
}

func (ws waits) where(holds func(*wait) bool) waits { return where(ws, holds) }

// of returns those with any of the causes.
func (ws waits) of(causes ...spans.Cause) waits { return where(ws, waitingFor(causes...)) }

func (ws waits) runs() []waits { return runsOf(ws, runGap) }

// times returns when any was waiting.
func (ws waits) times() intervals { return timesOf(ws, 0) }

func (ws waits) extent() interval { return extentOf(ws) }

func (ws waits) count(holds func(*wait) bool) (n int) {
	for _, w := range ws {
		if holds(w) {
			n++
		}
	}
	return n
}

// mostly reports whether something holds for more than half.
func (ws waits) mostly(holds func(*wait) bool) bool { return 2*ws.count(holds) > len(ws) }

// clients counts the distinct clients.
func (ws waits) clients() int { return len(groupBy(ws, (*wait).client)) }

// atOnce returns how many were waiting together, on average over the time that any was.
func (ws waits) atOnce() float64 {
	var waited, passed float64
	for _, w := range ws {
		waited += w.length().Seconds()
	}
	for _, i := range ws.times() {
		passed += i.length().Seconds()
	}
	return waited / max(passed, time.Millisecond.Seconds())
}

// reachAtOnce reports whether n were ever waiting together.
func (ws waits) reachAtOnce(n int) bool {
	var ends []int64
	for _, w := range ws {
		ends = slices.DeleteFunc(ends, func(end int64) bool { return end <= w.from })
		ends = append(ends, w.to)
		if len(ends) >= n {
			return true
		}
	}
	return false
}

// median is 0 for no waits.
func (ws waits) median(measure func(*wait) time.Duration) time.Duration {
	if len(ws) == 0 {
		return 0
	}
	lengths := make([]time.Duration, len(ws))
	for i, w := range ws {
		lengths[i] = measure(w)
	}
	slices.Sort(lengths)
	return (lengths[(len(ws)-1)/2] + lengths[len(ws)/2]) / 2
}

// typical returns the median time waited.
func (ws waits) typical() time.Duration { return ws.median((*wait).timeWaited) }

// longest is 0 for no waits.
func (ws waits) longest() (longest time.Duration) {
	for _, w := range ws {
		longest = max(longest, w.took)
	}
	return longest
}

// theLongest returns at most n, the longest first.
func (ws waits) theLongest(n int) (longest waits) {
	for _, w := range ws {
		i := len(longest)
		for i > 0 && longest[i-1].took < w.took {
			i--
		}
		if i < n {
			longest = slices.Insert(longest, i, w)
			longest = longest[:min(n, len(longest))]
		}
	}
	return longest
}
