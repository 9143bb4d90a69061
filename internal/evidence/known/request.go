package known

import (
	"cmp"
	"net/http"
	"slices"
	"time"
	"unique"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

// A requestRecord is what an audit event and an "HTTP" line both say about a
// request. Its strings share the line's memory.
type requestRecord struct {
	log                                        evidence.Log
	id, verb, uri, userAgent, user, failedOpen string
	impersonated                               string // the user whom user acted as, if any
	status                                     int
	took                                       time.Duration
	isHijacked                                 bool // its connection was taken over, so it has no status
}

func (a *requestRecord) isSlowOrFailed() bool {
	return a.took >= evidence.Slow || a.status >= 500 || a.status == http.StatusTooManyRequests
}

// count adds a request to the traffic. If it is to be read in full, count returns
// it, for the caller to finish and hand on.
func (r *Reader) count(l *unwrap.Line, e *evidence.Entry, a *requestRecord) *evidence.Request {
	if !r.continuesTraffic(e, a.log) {
		r.openTraffic(e, a.log)
	}
	r.traffic.Requests++
	r.traffic.End, r.traffic.Last, r.lastRead.section = e.End, e.Last, 0
	if r.Samples || a.log == evidence.AuditLog {
		r.traffic.IDs = append(r.traffic.IDs, evidence.HashID(a.id))
	}
	if !a.isSlowOrFailed() && !r.Samples && r.Quick.IsAskedFor == nil {
		return nil
	}
	sample := withTimeAndLine(r.skimmer.shapes.sample(a), e.End.UnixMicro(), e.Line)
	if r.Samples {
		r.traffic.Samples = append(r.traffic.Samples, sample)
	}
	shape := sample.Shape

	reason := r.reasonFor(a, shape)
	if reason == evidence.ForItsSample && !r.Quick.WholeLines {
		return nil
	}
	request := r.newRequest(l, e, a, sample)
	request.Reason = reason
	if r.Samples && r.Quick.WholeLines {
		r.traffic.Samples[len(r.traffic.Samples)-1].Request = request
	}
	return request
}

func (r *Reader) newRequest(
	l *unwrap.Line, e *evidence.Entry, a *requestRecord, sample evidence.Sample,
) *evidence.Request {
	path, query := splitURI(a.uri)
	request := &evidence.Request{
		Entry: *e, Log: a.log, Shape: sample.Shape, Status: a.status,
		AuditID: keep(a.id[:min(len(a.id), kube.MaxAuditID)]),
		Path:    keep(path), Query: keep(query), Name: keep(kube.ParseTarget(path).Name), UserAgent: keep(a.userAgent),
	}
	request.Start, request.Key = e.End.Add(-max(a.took, 0)), sample.Key
	request.Bytes = len(request.Path) + len(request.Query) + len(request.UserAgent)
	if r.KeepText {
		request.Text = withoutBodies(l) + "\n"
		request.Bytes += len(request.Text)
	}
	return request
}

func (r *Reader) reasonFor(a *requestRecord, shape *evidence.Shape) evidence.Reason {
	// A request that follows a pod's log is kept, since only its query shows that its block is long-running.
	slow := a.took >= evidence.Slow && (!shape.IsLongRunning || shape.Subresource == "log")
	failedQuickly := a.took < evidence.Slow && shape.FailedOnServer(a.status) && !shape.IsProbe
	switch {
	case slow || failedQuickly:
		return evidence.SlowOrFailed
	case r.Quick.IsAskedFor != nil && r.Quick.IsAskedFor(a.id, shape):
		return evidence.AskedFor
	}
	return evidence.ForItsSample
}

// foundRequest sorts the details, since a shipper may reorder a line's keys.
func (r *Reader) foundRequest(request *evidence.Request) {
	slices.SortFunc(request.Details, func(a, b attribute.KeyValue) int { return cmp.Compare(a.Key, b.Key) })
	if request.Reason != evidence.ForItsSample {
		r.Found(evidence.Item{Request: request})
	}
}

// maxRun bounds the requests in one Traffic, so that a busy log's are handed on promptly.
const maxRun = 512

// continuesTraffic reports whether a request can be added to the traffic that is being counted.
func (r *Reader) continuesTraffic(e *evidence.Entry, log evidence.Log) bool {
	t := r.traffic
	if t == nil || t.Requests == maxRun {
		return false
	}
	sameSource := t.Log == log && t.File == e.File && t.Process == e.Process
	// A run keeps to one minute, so that its start and end show where the log has a gap.
	sameMinute := t.End.Unix()/60 == e.End.Unix()/60
	return sameSource && sameMinute && t.YearIsGuess == e.YearIsGuess
}

func (r *Reader) openTraffic(e *evidence.Entry, log evidence.Log) {
	r.Flush()
	r.traffic = &evidence.Traffic{Entry: *e, Log: log, Samples: r.samples[:0], IDs: r.ids[:0]}
}

// Flush hands on the traffic that has been counted so far.
func (r *Reader) Flush() {
	if t := r.traffic; t != nil {
		r.traffic, r.samples, r.ids = nil, t.Samples, t.IDs
		t.Samples, t.IDs = slices.Clone(t.Samples), slices.Clone(t.IDs)
		r.Found(evidence.Item{Traffic: t})
	}
}

// maxDetails is about twice as many as any release logs.
const maxDetails = 32

// addDetail keeps a value under the log's own key, and returns it as a length.
func addDetail(request *evidence.Request, key, value string) time.Duration {
	if value != "" && len(request.Details) < maxDetails {
		sharedKey := unique.Make(keep(key)).Value()
		request.Details = append(request.Details, attribute.String(sharedKey, keep(value)))
	}
	return min(parseDuration(value), request.End.Sub(request.Start))
}
