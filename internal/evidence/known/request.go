package known

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

// An account is what every line about a request is read for. Its strings are
// the line's own.
type account struct {
	log                                        evidence.Log
	id, verb, uri, userAgent, user, failedOpen string
	status                                     int
	took                                       time.Duration
	isHijacked                                 bool // its connection was taken over, so it has no status
}

func (a *account) isNotable() bool {
	return a.took >= evidence.Slow || a.status >= 500 || a.status == 429
}

// count adds a request to the traffic. If it was slow or failed, count returns
// it, for the caller to finish and hand on.
func (r *Reader) count(l *unwrap.Line, e *evidence.Entry, a *account) *evidence.Request {
	if t := r.traffic; t == nil || t.Requests == maxRun || t.Log != a.log || t.File != e.File ||
		t.Process != e.Process || t.YearIsGuess != e.YearIsGuess {
		r.openTraffic(e, a.log)
	}
	r.traffic.Requests++
	r.traffic.End, r.traffic.Last, r.precedent.place = e.End, e.Last, 0
	if !a.isNotable() && !r.Samples {
		return nil
	}
	sample := placed(r.skimmer.shapes.sample(a), e.End.UnixMicro(), e.Line)
	if r.Samples {
		r.traffic.Samples = append(r.traffic.Samples, sample)
	}
	shape := sample.Shape

	// A followed log is kept to tell its block that it was followed.
	slow := a.took >= evidence.Slow && (!shape.IsLongRunning || shape.Subresource == "log")
	failedQuickly := a.took < evidence.Slow && shape.FailedOnServer(a.status) && !shape.IsProbe
	if !slow && !failedQuickly {
		return nil
	}
	path, query := splitURI(a.uri)
	request := &evidence.Request{
		Entry: *e, Log: a.log, Shape: shape, Status: a.status,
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

// foundRequest sorts the details, since a shipper may reorder a line's keys.
func (r *Reader) foundRequest(request *evidence.Request) {
	slices.SortFunc(request.Details, func(a, b attribute.KeyValue) int { return cmp.Compare(a.Key, b.Key) })
	r.Found(evidence.Item{Request: request})
}

// maxRun bounds the requests in one Traffic.
const maxRun = 512

func (r *Reader) openTraffic(e *evidence.Entry, log evidence.Log) {
	r.Flush()
	if r.traffic = (&evidence.Traffic{Entry: *e, Log: log}); r.Samples {
		r.traffic.Samples = make([]evidence.Sample, 0, min(r.lastRun+r.lastRun/8, maxRun))
	}
}

// Flush hands on the traffic that has been counted so far.
func (r *Reader) Flush() {
	if t := r.traffic; t != nil {
		r.traffic, r.lastRun = nil, len(t.Samples)
		r.Found(evidence.Item{Traffic: t})
	}
}

// addDetail keeps a value under the log's own key, and returns it as a length.
func (r *Reader) addDetail(request *evidence.Request, key, value string) time.Duration {
	const maxDetails, usual = 32, 10
	if value != "" && len(request.Details) < maxDetails {
		i := slices.Index(r.detailKeys, key)
		if i < 0 { // the same few come again and again
			r.detailKeys = append(r.detailKeys[:min(len(r.detailKeys), maxDetails)], keep(key))
			i = len(r.detailKeys) - 1
		}
		if request.Details == nil {
			request.Details = make([]attribute.KeyValue, 0, usual)
		}
		request.Details = append(request.Details, attribute.String(r.detailKeys[i], keep(value)))
	}
	return min(parseDuration(value), request.End.Sub(request.Start))
}
