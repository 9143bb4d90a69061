package findings

import (
	"time"

	"go.opentelemetry.io/otel/trace"
)

// A Finding is one fault, with all its repeats. Users script against its JSON.
type Finding struct {
	Kind Kind `json:"kind"`
	// Culprit is the webhook, client, object, group or member at fault, if there is one.
	Culprit   string    `json:"culprit,omitempty"`
	Certainty Certainty `json:"certainty"`

	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Periods are the times between Start and End at which it did harm.
	Periods []Period `json:"periods"`
	// Requests is how many it slowed or failed, and Failed how many of those failed.
	Requests int `json:"requests"`
	Failed   int `json:"failed"`

	// Summary says what happened, and Next what to check or change.
	Summary string `json:"summary"`
	Next    string `json:"next"`
	// Effects are what followed from it, each as a phrase.
	Effects []string `json:"effects"`
	// Servers and Members are the API servers and etcd members that it showed on,
	// where the logs are of several.
	Servers []string `json:"servers,omitempty"`
	Members []string `json:"members,omitempty"`

	Evidence []Evidence `json:"evidence"`

	// Prose has the same words, with those from a log marked.
	Prose struct {
		Summary, Next Prose
		Effects       []Prose
	} `json:"-"`
}

// A Period is a stretch of time.
type Period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Evidence is a place in a log. Text is an event's own line, or what a request's lines come to.
type Evidence struct {
	File    string        `json:"file"`
	Line    int           `json:"line"`
	Text    string        `json:"text"`
	TraceID trace.TraceID `json:"trace_id,omitzero"`
	// Gist says the same in few words, for a narrow screen.
	Gist string `json:"-"`
}

// A Certainty says how well the logs support a finding.
type Certainty string

// The certainties.
const (
	Shown  Certainty = "shown"  // a line or a figure says it
	Likely Certainty = "likely" // it is inferred
)

// A Kind of finding. The list may grow.
type Kind string

// The kinds, which docs/findings.md explains.
const (
	EtcdDisk          Kind = "etcd-disk"
	EtcdNetwork       Kind = "etcd-network"
	EtcdDown          Kind = "etcd-down"
	EtcdElection      Kind = "etcd-election"
	EtcdDefrag        Kind = "etcd-defrag"
	EtcdFull          Kind = "etcd-full"
	Etcd              Kind = "etcd"
	WebhookSlow       Kind = "webhook-slow"
	WebhookDown       Kind = "webhook-down"
	ConversionWebhook Kind = "conversion-webhook"
	Authentication    Kind = "authentication"
	Authorization     Kind = "authorization"
	AggregatedAPI     Kind = "aggregated-api"
	RequestFlood      Kind = "request-flood"
	ExpensiveLists    Kind = "expensive-lists"
	WriteConflicts    Kind = "write-conflicts"
	SlowClient        Kind = "slow-client"
	ServerStarved     Kind = "server-starved"
	Unknown           Kind = "unknown"
)

// isVague reports whether the kind says that the logs do not tell why.
func (k Kind) isVague() bool { return k == Etcd || k == Unknown }
