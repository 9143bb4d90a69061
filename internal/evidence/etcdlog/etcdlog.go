// Package etcdlog puts etcd's own traces under the API server's calls that they
// served, and collects etcd's warnings. etcd logs only what was slow, so memory
// grows with that alone.
package etcdlog

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
)

// A Log is the slow requests and the events in the logs of etcd's members.
type Log struct {
	// Seen counts all entries, of use or not.
	Seen int

	// Events is in order of time after Index.
	Events []Event

	warn      func(engine.Warning)
	resources engine.Resources
	requests  []*request
	keyless   map[member][]*request // transactions, whose traces name no key
	stats     map[member][]*request // "request stats" lines, which do
	streams   int
	byName    map[string][]*request // by the key's last segment, in order of start
}

type member struct {
	stream int
	source unwrap.Source
}

// An entry is one line of etcd's JSON log.
type entry struct {
	Msg, Ts, Took string

	Start, Duration, Detail string
	Steps                   []string

	StartTime string `json:"start time"`
	TimeSpent string `json:"time spent"`
	Content   string `json:"request content"`
}

type action uint8

const (
	reads action = 1 << iota
	puts
	deletes
)

// A request is one that etcd served.
type request struct {
	start, end time.Time
	key        string
	action     action

	number, name, detail string
	steps                []string
	resource             *attribute.Set
	joined               bool
}

// New returns an empty Log. Its spans get the given resource attributes, but
// their service is always etcd.
func New(resource []attribute.KeyValue, warn func(engine.Warning)) *Log {
	resource = append(slices.Clone(resource), attribute.String("service.name", "etcd"))
	return &Log{warn: warn, resources: engine.Resources{Given: resource}, keyless: map[member][]*request{}, stats: map[member][]*request{}}
}

// NewScanner returns a scanner that adds the entries of one stream.
func (l *Log) NewScanner() *unwrap.ObjectScanner {
	l.streams++
	stream := l.streams
	return unwrap.NewObjectScanner("msg", func(object string, origin *unwrap.Origin) {
		l.add(object, origin, member{stream, origin.Source})
	})
}

var (
	traceMessage = regexp.MustCompile(`^trace\[(\d+)\] (.+)`)
	rangeBegin   = regexp.MustCompile(`range_begin:([^;]*);`)
	contentKey   = regexp.MustCompile(`key: ?"((?:[^"\\]|\\.)*)"`)
)

func (l *Log) add(object string, origin *unwrap.Origin, from member) {
	if !json.Valid([]byte(object)) {
		l.warn(engine.Warning{File: origin.File, Line: origin.Line, Cause: "etcd entry skipped: it is cut short or malformed"})
		return
	}
	var e entry
	_ = json.Unmarshal([]byte(object), &e) // other entries use these keys for other types
	l.Seen++
	if event, ok := eventOf(&e); ok {
		l.Events = append(l.Events, event)
	} else if m := traceMessage.FindStringSubmatch(e.Msg); m != nil {
		r := newRequest(e.Start, e.Duration)
		r.number, r.name, r.detail, r.steps, r.resource = m[1], m[2], e.Detail, e.Steps, l.resources.Of(origin.Source, "etcd")
		if key := rangeBegin.FindStringSubmatch(e.Detail); key != nil && r.name == "range" {
			r.key, r.action = key[1], reads
			l.requests = append(l.requests, r)
		} else if r.name == "transaction" {
			l.keyless[from] = append(l.keyless[from], r)
		}
	} else if key := contentKey.FindStringSubmatch(e.Content); key != nil && strings.HasPrefix(e.Content, "compare") {
		r := newRequest(e.StartTime, e.TimeSpent)
		if r.key, r.action = strings.Clone(key[1]), puts; strings.Contains(e.Content, "request_delete_range") {
			r.action = deletes
		}
		l.stats[from] = append(l.stats[from], r)
	}
}

func newRequest(start, duration string) *request {
	at := parseTime(start)
	return &request{start: at, end: at.Add(parseDuration(duration))}
}

func parseTime(text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil { // zap's own spelling of an offset
		at, _ = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	return at.UTC()
}

func parseDuration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return max(d, 0)
}

func byStart(a, b *request) int {
	return cmp.Or(a.start.Compare(b.start), cmp.Compare(a.number, b.number), cmp.Compare(a.key, b.key))
}

// sorted also drops repeats, which overlapping inputs give.
func sorted(requests []*request) []*request {
	slices.SortFunc(requests, byStart)
	return slices.CompactFunc(requests, func(a, b *request) bool { return byStart(a, b) == 0 })
}

// startingBetween returns those of the sorted requests.
func startingBetween(requests []*request, from, to time.Time) []*request {
	index := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(requests, at, func(r *request, at time.Time) int { return r.start.Compare(at) })
		return i
	}
	return requests[index(from):index(to.Add(1))]
}

// Index prepares the Log for Join, once all of it has been scanned.
func (l *Log) Index() {
	for from, transactions := range l.keyless {
		stats := sorted(l.stats[from])
		for _, r := range transactions {
			if line := statsOf(r, stats); line != nil {
				r.key, r.action = line.key, line.action
				l.requests = append(l.requests, r)
			}
		}
	}
	l.byName = map[string][]*request{}
	for _, r := range sorted(l.requests) {
		l.byName[path.Base(r.key)] = append(l.byName[path.Base(r.key)], r)
	}
	l.requests, l.keyless, l.stats = nil, nil, nil
	slices.SortStableFunc(l.Events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	l.Events = slices.Compact(l.Events)
}

// statsOf returns the line about the gRPC call that a transaction ran in. The
// call began a few microseconds earlier, and no other may be nearly as close.
func statsOf(r *request, stats []*request) (best *request) {
	const soon, rounding = 2 * time.Millisecond, time.Millisecond
	for _, line := range slices.Backward(startingBetween(stats, r.start.Add(-soon), r.start)) {
		switch {
		case line.end.Before(r.end.Add(-rounding)) || line.end.After(r.end.Add(slack)):
		case best == nil:
			best = line
		case r.start.Sub(line.start) <= 3*r.start.Sub(best.start):
			return nil
		}
	}
	return best
}
