package repeat

import (
	"compress/gzip"
	"embed"
	"io"
	"regexp"
	"strings"
	"time"
)

// Each recording has the three logs of a real control plane over 25 seconds, in
// nine of which every fdatasync of etcd was delayed.
const (
	// Verbose is of Kubernetes 1.34 at -v=3 and etcd 3.6. It has blocks and
	// "HTTP" lines, and 262 slow requests among 880.
	Verbose Recording = "v1.34"
	// Quiet is of Kubernetes 1.37 at its default verbosity and etcd 3.7. It has
	// the audit log's figures, and 281 slow requests among 894.
	Quiet Recording = "v1.37"
)

// A Recording is a folder of logs that were written together.
type Recording string

// The logs of a recording.
const (
	APIServer = "kube-apiserver.log"
	Audit     = "audit.log"
	Etcd      = "etcd.log"
)

//go:embed testdata
var recordings embed.FS

// Entries returns one of the recording's logs.
func (r Recording) Entries(log string) []Entry {
	file := must(recordings.Open("testdata/" + string(r) + "/" + log + ".gz"))
	return Split(string(must(io.ReadAll(must(gzip.NewReader(file))))))
}

// must is for the project's own test data, which cannot be wrong at run time.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An Entry is a line, or all the lines of a block.
type Entry struct {
	Text    string
	Written time.Time
	// Slow is true of a block, and of the account of a request of 500 ms or more.
	Slow bool
}

var (
	entryText = regexp.MustCompile(`(?m)^(?:\{|[IWE]\d{4} ).*\n(?:Trace\[.*\n)*`)
	written   = regexp.MustCompile(`"(?:stageTimestamp|ts)":"([^"]+)"`)
	received  = regexp.MustCompile(`"requestReceivedTimestamp":"([^"]+)"`)
	latency   = regexp.MustCompile(` latency="([^"]+)"`)
)

// year is the recordings', which klog's headers leave out.
const year = "2026"

// Split returns the entries of a log in JSON or in klog's text.
func Split(log string) []Entry {
	const slow = 500 * time.Millisecond
	var entries []Entry
	for _, text := range entryText.FindAllString(log, -1) {
		e := Entry{Text: text, Slow: strings.Contains(text, "] Trace[")}
		if m := written.FindStringSubmatch(text); m != nil {
			e.Written = must(time.Parse(time.RFC3339, m[1]))
		} else {
			e.Written = must(time.Parse("2006"+klogLayout, year+text[1:1+len(klogLayout)]))
		}
		if m := received.FindStringSubmatch(text); m != nil {
			e.Slow = e.Written.Sub(must(time.Parse(time.RFC3339, m[1]))) >= slow
		} else if m := latency.FindStringSubmatch(text); m != nil {
			e.Slow = must(time.ParseDuration(m[1])) >= slow
		}
		entries = append(entries, e)
	}
	return entries
}
