// Package auditlog adds what the API server's audit log knows to the requests
// that printed a block, and makes traces of the slow ones that printed none.
// It keeps only slow events, so memory grows with those alone.
package auditlog

import (
	"encoding/json"
	"maps"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
)

// threshold is the time from which a handler prints a block.
const threshold = 500 * time.Millisecond

// A Log is the slow events of an audit log.
type Log struct {
	// Seen counts all events, slow or not.
	Seen int

	warn      func(engine.Warning)
	resources engine.Resources
	events    []*event
	byID      map[string][]*event
	byPath    map[string][]*event
}

// An event is the part of an audit.k8s.io Event that is of use here.
type event struct {
	AuditID        string
	Stage          string
	RequestURI     string
	Verb           string
	UserAgent      string
	SourceIPs      []string
	User           struct{ Username string }
	ResponseStatus struct {
		Code    int64
		Message string
	}
	Received    time.Time `json:"requestReceivedTimestamp"`
	Ended       time.Time `json:"stageTimestamp"`
	Annotations map[string]string

	path, query string
	at          unwrap.Position
	resource    *attribute.Set
	hasBlock    bool
}

// New returns an empty Log. Its own traces get the given resource attributes.
func New(resource []attribute.KeyValue, warn func(engine.Warning)) *Log {
	return &Log{warn: warn, resources: engine.Resources{Given: resource}, byID: map[string][]*event{}, byPath: map[string][]*event{}}
}

// NewScanner returns a scanner that adds the events of one stream.
func (l *Log) NewScanner() *unwrap.ObjectScanner {
	return unwrap.NewObjectScanner("auditID", l.add)
}

func (l *Log) add(object string, origin *unwrap.Origin) {
	if isFast(object) {
		l.Seen++
		return
	}
	e := &event{at: origin.Position}
	if err := json.Unmarshal([]byte(object), e); err != nil {
		l.warn(engine.Warning{File: origin.File, Line: origin.Line, Cause: "audit event skipped: it is cut short, malformed or over 1 MiB"})
		return
	}
	if e.Stage == "" { // some other line that mentions an audit-id
		return
	}
	l.Seen++
	e.path, e.query, _ = strings.Cut(e.RequestURI, "?")
	if path, err := url.PathUnescape(e.path); err == nil {
		e.path = strings.ToValidUTF8(path, "\uFFFD")
	}
	if !e.isFinal() || e.Ended.Sub(e.Received) < threshold || e.isLongRunning() {
		return
	}
	// Cut as a block cuts it, so that both give one trace id.
	e.AuditID = strings.ToValidUTF8(e.AuditID[:min(len(e.AuditID), kube.MaxAuditID)], "\uFFFD")
	key := e.AuditID
	for _, other := range l.byID[key] {
		if other.Received.Equal(e.Received) && other.RequestURI == e.RequestURI {
			return // the inputs overlap
		}
	}
	maps.DeleteFunc(e.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, latencyPrefix) })
	e.resource = l.resources.Of(origin.Source, "kube-apiserver")
	l.events = append(l.events, e)
	l.byID[key] = append(l.byID[key], e)
	l.byPath[e.path] = append(l.byPath[e.path], e)
}

// isFast spares nearly every event the decoder. It may say no when in doubt.
func isFast(object string) bool {
	var times [2]time.Time
	for i, key := range [...]string{`"requestReceivedTimestamp":"`, `"stageTimestamp":"`} {
		// The last, because a request's own object comes before them.
		at := strings.LastIndex(object, key)
		if at < 0 {
			return false
		}
		value, _, _ := strings.Cut(object[at+len(key):], `"`)
		var err error
		if times[i], err = time.Parse(time.RFC3339, value); err != nil {
			return false
		}
	}
	return times[1].Sub(times[0]) < threshold
}

func (e *event) isFinal() bool {
	return (e.Stage == "ResponseComplete" || e.Stage == "Panic") && e.Received.Unix() > 0 && e.Ended.Year() < 2200
}

func (e *event) isLongRunning() bool {
	return kube.ParseTarget(e.path).IsLongRunning(e.Verb, e.Ended.Sub(e.Received)) || strings.HasPrefix(e.path, "/debug/pprof/")
}

// handler returns the name that the request's block would have.
func (e *event) handler() string {
	switch verb := strings.ToLower(e.Verb); verb {
	case "deletecollection":
		return "Delete"
	case "post": // outside the resources, the verb is the HTTP method
		return "Create"
	case "put":
		return "Update"
	case "list", "create", "update", "patch", "delete", "get":
		return strings.ToUpper(verb[:1]) + verb[1:]
	}
	return "Request"
}
