package findings

import (
	"net/http"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/spans"
)

// saysSomethingOfServer leaves out what is long without being slow, and other programs' work.
func saysSomethingOfServer(f *request.Facts) bool {
	if f.Origin == request.FromClient {
		// A pod's log takes as long as its node and its length make it.
		return !f.LongRunning && f.Target.Subresource != "log"
	}
	isCall := f.Cause() == spans.Etcd || f.Cause() == spans.Webhook || f.Cause() == spans.Encryption
	return isCall && f.Duration() >= evidence.Slow
}

// waitsOf returns a request's one or two waits, the main one first.
func waitsOf(f *request.Facts, log *log) waits {
	class := evidence.ClassOf(f.Error)
	failed := f.Failed() && !isClientsOwnError(f, class)
	newWait := func(cause spans.Cause, took time.Duration) *wait {
		w := &wait{Facts: f, interval: between(f.Start, f.End), log: log, cause: cause, took: took, failed: failed}
		switch {
		case f.AuditWrite > took/2 && (cause == spans.Unknown || f.Origin == request.Background):
			w.cause = auditing
		case cause == spans.Webhook:
			w.nameWebhook()
		}
		return w
	}
	main := newWait(f.Cause(), f.Duration())
	main.isMain = true
	if len(f.Waits) > 0 {
		main.took = f.Waits[0].Took
	}
	for _, next := range f.Waits[min(1, len(f.Waits)):] {
		if next.Took >= evidence.Slow && next.Cause != spans.Unknown {
			main.other = newWait(next.Cause, next.Took)
			main.other.other = main
			break
		}
	}
	main.addRepeatedTimeouts()
	if failed {
		main.takeCauseFromError(class)
	}
	if main.other == nil {
		return waits{main}
	}
	return waits{main, main.other}
}

// isClientsOwnError reports whether a request was refused for what it asked. With no
// status, it was unless the error is of a known class, or the server logged a timeout.
func isClientsOwnError(f *request.Facts, class evidence.ErrorClass) bool {
	if f.Status == 0 {
		return !f.HasEvents && class == "" && evidence.FailedWebhook(f.Error) == ""
	}
	return f.Status >= 400 && f.Status < 500 && f.Status != http.StatusTooManyRequests
}

// nameWebhook gives the webhooks' time to the one that took the most of it.
func (w *wait) nameWebhook() {
	// A call that took less than this share of the webhooks' time was not what held the request up.
	const leastShare = 8
	var longest request.WebhookCall
	for _, call := range w.Webhooks {
		if call.Took > longest.Took {
			longest = call
		}
	}
	switch {
	case longest.Took < w.took/leastShare:
		w.cause = someWebhooks
	case longest.Conversion:
		w.cause = conversion
	case longest.Name == "":
		w.cause, w.webhook = someWebhooks, longest.OneOf
	default:
		w.webhook = longest.Name
		w.class = evidence.ClassOf(longest.Error)
		// A webhook that was still at work when the client hung up was slow, and no more.
		w.endedInError = longest.Error != "" && w.class != evidence.Canceled && (w.WebhookFailedOpen || w.failed)
	}
}

// addRepeatedTimeouts is for a main wait. A write that is tried again calls its
// validating webhooks again, but the audit log gives only the longest call. So
// unexplained time that is a multiple of a webhook's timeout is that webhook's too.
func (w *wait) addRepeatedTimeouts() {
	call := w
	if w.cause == spans.Unknown && w.other != nil {
		call = w.other
	}
	unexplained := w.TimeIn(spans.Unknown)
	if call.cause != spans.Webhook || !call.endedInError || unexplained < call.took*9/10 {
		return
	}
	w.cause, w.webhook, w.endedInError, w.class = call.cause, call.webhook, true, call.class
	w.took = call.took + unexplained.Round(call.took)
	w.took = min(w.took, w.length())
	if call != w {
		w.other = nil
	}
}

// takeCauseFromError lets an error that names its cause speak for the main wait.
func (w *wait) takeCauseFromError(class evidence.ErrorClass) {
	w.class = class
	webhook := evidence.FailedWebhook(w.Error)
	hasNoCause := w.QuickFailure || w.is(spans.Unknown)
	named := spans.Cause("")
	switch {
	case w.class == evidence.NoSpace:
		named = spans.Etcd
	case w.class == evidence.CacheBehind:
		named = spans.Cache
	case w.class == evidence.Canceled: // the client hung up, which says nothing of what it was waiting for
	case !hasNoCause && !w.is(spans.Etcd, spans.Encryption, someWebhooks): // the time went elsewhere
	case w.class == evidence.KMS || w.class == evidence.Undecryptable:
		named = spans.Encryption
	case w.class == evidence.AuditFailed:
		named = auditing
	case webhook != "":
		named = spans.Webhook
	case w.class == evidence.NoLeader || w.class == evidence.EtcdTimeout:
		named = spans.Etcd
	case hasNoCause && w.Status == http.StatusTooManyRequests:
		named = spans.Queue
	case hasNoCause && w.Proxied && w.Status == http.StatusServiceUnavailable:
		named = spans.Aggregated
	}
	if named != "" {
		w.cause, w.webhook, w.endedInError = named, webhook, true
	}
}
