package evidence

import (
	"strings"
	"time"
)

// An Event is something that happened at End. If it took time, that began at Start.
type Event struct {
	Entry
	Kind     Kind
	Reporter Reporter
	Bears    Bearing

	// Subject is what the event is about: a webhook, an address, a lease, a
	// resource, a key, a path or one of etcd's members. It may be empty.
	Subject string
	// Error is the error that the line reports, and Fault its class.
	Error string
	Fault Fault

	// AuditID and Method help to name a request.
	AuditID, Method string
}

// Took returns how long the event lasted, which is 0 for most kinds.
func (e *Event) Took() time.Duration { return e.End.Sub(e.Start) }

// A Kind of event. Users see these in metrics and JSON, so none may change.
type Kind string

// Words returns the kind as people read it, which also names its span events.
func (k Kind) Words() string { return strings.ReplaceAll(string(k), "-", " ") }

// The kinds that joins and findings refer to, with their Subject. The table of
// known lines may name more.
const (
	SlowFdatasync    Kind = "slow-fdatasync"
	SlowRead         Kind = "slow-read"  // the key; it includes the wait for the leader
	SlowApply        Kind = "slow-apply" // the key
	SlowReadIndex    Kind = "slow-read-index"
	ReadIndexTimeout Kind = "read-index-timeout"
	LateHeartbeat    Kind = "late-heartbeat"   // the member that it was for
	ElectionStarted  Kind = "election-started" // the member that stood
	LeaderElected    Kind = "leader-elected"   // the leader; a member also logs it on starting
	LeaderChanged    Kind = "leader-changed"   // the new leader
	LeaderLost       Kind = "leader-lost"      // the old leader
	PeerUnreachable  Kind = "peer-unreachable" // the peer
	DefragStarted    Kind = "defragmentation-started"
	Defragmentation  Kind = "defragmentation"
	Compaction       Kind = "compaction"
	SpaceExceeded    Kind = "database-space-exceeded"
	AlarmRaised      Kind = "alarm-raised"  // NOSPACE or CORRUPT
	AlarmCleared     Kind = "alarm-cleared" // the same
	EtcdStarted      Kind = "etcd-started"  // the member's name
	EtcdStopped      Kind = "etcd-stopped"
	SlowSQL          Kind = "slow-sql" // the key

	RequestAborted        Kind = "request-aborted"       // the path
	HandlerPanicked       Kind = "handler-panicked"      // the path
	RequestTimedOut       Kind = "request-timed-out"     // the path
	WebhookFailedOpen     Kind = "webhook-failed-open"   // the webhook
	WebhookFailedClosed   Kind = "webhook-failed-closed" // the webhook
	ConversionFailed      Kind = "conversion-failed"     // the group, version and kind
	EtcdError             Kind = "etcd-error"            // a request failed with etcd's error
	EtcdCallFailed        Kind = "etcd-call-failed"      // etcd's address
	ConnectionFailed      Kind = "connection-failed"     // the address; mostly etcd's
	ResponseNotWritten    Kind = "response-not-written"
	CacheFailed           Kind = "watch-cache-failed"     // the resource
	APIServiceUnavailable Kind = "apiservice-unavailable" // the APIService
	AuthenticationFailed  Kind = "authentication-failed"
	ServerStarted         Kind = "server-started" // its address; any component prints it

	ClientThrottled   Kind = "client-side-throttling" // the URL
	ListFailed        Kind = "list-failed"            // the Go type
	LeaseUpdateFailed Kind = "lease-update-failed"    // the lease
	LeaseNotRenewed   Kind = "lease-not-renewed"      // the lease
	LeadershipLost    Kind = "leadership-lost"
)

// A Reporter is the kind of program that logs an event.
type Reporter string

// The reporters.
const (
	Etcd      Reporter = "etcd"
	Kine      Reporter = "kine"
	APIServer Reporter = "kube-apiserver"
	Client    Reporter = "client" // any user of client-go, which an API server is too
)

// A Bearing says which spans an event belongs on.
type Bearing uint8

// The bearings.
const (
	OnNothing   Bearing = iota
	OnAuditID           // the request with that AuditID, which it fails
	OnPath              // the request with that Method and path that ended just then, which it fails
	OnWebhook           // the call to the webhook that it names, which it fails
	OnStorage           // every wait for the database that it fell in
	OnLease             // the requests for the lease that it names
	OnReflector         // the list that its own process was making
)

// A Fault is a class of error. It is empty for any other error.
type Fault string

// The faults.
const (
	NoSpace     Fault = "no space"
	NoLeader    Fault = "no leader"
	EtcdTimeout Fault = "etcd timed out" // by its own account
	Unreachable Fault = "unreachable"    // no connection could be made, or it broke
	Deadline    Fault = "deadline"       // the caller stopped waiting, for whatever reason
	CacheBehind Fault = "cache behind"   // the watch cache was filling, or lacked a revision
)

// faults is in order of rank, since one error can wrap another.
var faults = [...]struct {
	Fault
	phrases []string
}{
	{NoSpace, []string{"database space exceeded", "etcdserver: no space"}},
	{NoLeader, []string{
		"etcdserver: leader changed", "etcdserver: no leader", "due to previous leader failure",
		"etcdserver: not leader",
	}},
	{EtcdTimeout, []string{"etcdserver: request timed out", "etcdserver: too many requests"}},
	{Unreachable, []string{
		"connection refused", "no route to host", "network is unreachable", "no such host", "connection reset",
		"no endpoints available", "error reading from server", "transport is closing", "etcdserver: server stopped",
	}},
	{CacheBehind, []string{"storage is (re)initializing", "Too large resource version"}},
	{Deadline, []string{"deadline exceeded", "Client.Timeout", "i/o timeout", "Handler timeout", "context canceled"}},
}

// FaultPhrases returns the wording that [FaultOf] goes by, which redaction must leave.
func FaultPhrases() (all []string) {
	for _, class := range faults {
		all = append(all, class.phrases...)
	}
	return all
}

// FaultOf classes the text of an error, from an event or a span's status.
func FaultOf(text string) Fault {
	if strings.Contains(text, "dial tcp") && strings.Contains(text, "i/o timeout") {
		return Unreachable
	}
	for _, class := range faults {
		for _, phrase := range class.phrases {
			if strings.Contains(text, phrase) {
				return class.Fault
			}
		}
	}
	return ""
}
