package known

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"net/url"
	"slices"
	"strings"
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
	r.traffic.End, r.traffic.Last, r.skimmer.place = e.End, e.Last, 0
	if !a.isNotable() && !r.Samples {
		return nil
	}
	sample := r.sample(a, e.End, e.Line)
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

// sample describes a request, and adds it to the traffic if samples are wanted.
func (r *Reader) sample(a *account, end time.Time, line int) evidence.Sample {
	path, query := splitURI(a.uri)
	target := kube.ParseTarget(path)
	s := evidence.Sample{
		Shape: r.shapeOf(a, path, query, target), End: end.UnixMicro(), Took: a.took, Status: a.status, Line: line,
		Key: keyOf(end, cmp.Or(a.id, a.uri)) + uint64(a.log),
	}
	if a.status == 409 {
		s.Name = keep(target.Name)
	}
	if r.Samples {
		r.traffic.Samples = append(r.traffic.Samples, s)
	}
	return s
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

// splitURI decodes the path, as a block prints it.
func splitURI(uri string) (path, query string) {
	path, query, _ = strings.Cut(uri, "?")
	if strings.IndexByte(path, '%') < 0 {
		return path, query
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	return path, query
}

// parameter returns a value in a query, not decoded.
func parameter(query, name string) string {
	for pair := range strings.SplitSeq(query, "&") {
		if value, ok := strings.CutPrefix(pair, name); ok && strings.HasPrefix(value, "=") {
			return value[1:]
		}
	}
	return ""
}

// isSet reads a flag in a query as the API server does: even no value is true.
func isSet(query, name string) bool {
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value != "0" && !strings.EqualFold(value, "false")
		}
	}
	return false
}

var shapeSeed = maphash.MakeSeed()

// shapeOf returns the shared shape of a request.
func (r *Reader) shapeOf(a *account, path, query string, target kube.Target) *evidence.Shape {
	shape := evidence.Shape{
		User: a.user, Verb: verbOf(a.verb, query, target), FailedOpen: a.failedOpen,
		Group: target.Group, Resource: target.Resource, Subresource: target.Subresource, Namespace: target.Namespace,
	}
	// The query says whether a log was followed, so its length need not.
	shape.IsLongRunning = target.IsLongRunning(shape.Verb, 0) || strings.HasPrefix(path, "/debug/pprof/") ||
		a.isHijacked || a.status == http.StatusSwitchingProtocols ||
		(target.Subresource == "log" || strings.HasPrefix(path, "/containerLogs/")) && isSet(query, "follow")
	shape.IsProbe = strings.HasPrefix(path, "/healthz") || strings.HasPrefix(path, "/readyz") ||
		strings.HasPrefix(path, "/livez")
	if shape.Verb == "list" {
		describeList(&shape, query)
	}

	texts := [...]*string{
		&shape.User, &shape.Verb, &shape.FailedOpen, &shape.Group, &shape.Resource, &shape.Subresource,
		&shape.Namespace,
	}
	key := maphash.String(shapeSeed, a.userAgent) + uint64(shape.ServedBy)
	for _, flag := range [...]bool{shape.IsLongRunning, shape.IsProbe, shape.NoLimit, shape.Selects} {
		if key *= 5; flag {
			key++
		}
	}
	for _, text := range texts {
		if key *= 0x9E3779B97F4A7C15; *text != "" {
			key += maphash.String(shapeSeed, *text)
		}
	}
	if known := r.shapes[key]; known != nil {
		return known
	}

	const maxShapes = 4096
	if r.shapes == nil || len(r.shapes) == maxShapes {
		r.shapes = map[uint64]*evidence.Shape{}
	}
	for _, text := range texts {
		*text = keep(*text)
	}
	shape.Client = keep(kube.Client(a.userAgent))
	shape.Operation = kube.Target{Resource: shape.Resource, Subresource: shape.Subresource}.Title(handlerOf(shape.Verb))
	r.shapes[key] = new(shape)
	return r.shapes[key]
}

func describeList(k *evidence.Shape, query string) {
	version, limit := parameter(query, "resourceVersion"), parameter(query, "limit")
	limited, match := limit != "" && limit != "0", parameter(query, "resourceVersionMatch")
	k.NoLimit = !limited || version == "0" // the cache ignores the limit
	k.Selects = parameter(query, "labelSelector") != "" || parameter(query, "fieldSelector") != ""
	switch {
	case parameter(query, "continue") != "", match == "Exact",
		limited && version != "" && version != "0" && match == "":
		k.ServedBy = evidence.SnapshotOrEtcd
	case version == "":
		k.ServedBy = evidence.CacheOrEtcd
	default:
		k.ServedBy = evidence.Cache
	}
}

// verbOf returns Kubernetes' verb for what an "HTTP" line calls the verb. An
// audit event's is that already.
func verbOf(verb, query string, target kube.Target) string {
	collection := target.Resource != "" && target.Name == ""
	switch {
	case target.Resource == "", verb == "" || verb[0] > 'Z':
	case verb == "WATCH", (verb == "GET" || verb == "LIST") && isSet(query, "watch"):
		return "watch"
	case verb == "LIST", verb == "GET" && collection:
		return "list"
	case verb == "GET", verb == "CONNECT" && target.Subresource == "log":
		return "get"
	case verb == "POST":
		return "create"
	case verb == "PUT":
		return "update"
	case verb == "PATCH", verb == "APPLY":
		return "patch"
	case verb == "DELETE" && collection:
		return "deletecollection"
	case verb == "DELETE":
		return "delete"
	}
	if verb == "GET" { // which need not be spelled anew
		return "get"
	}
	return strings.ToLower(verb)
}

// handlerOf returns the name that a request's block would have.
func handlerOf(verb string) string {
	switch verb {
	case "deletecollection":
		return "Delete"
	case "post":
		return "Create"
	case "put":
		return "Update"
	case "list", "watch", "create", "update", "patch", "delete", "get":
		return strings.ToUpper(verb[:1]) + verb[1:]
	}
	return "Request"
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
