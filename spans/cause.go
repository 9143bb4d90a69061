package spans

import "time"

// A Cause is what a request was waiting for. The list may grow.
type Cause string

// The values of the klog.cause attribute.
const (
	Etcd           Cause = "etcd"
	Webhook        Cause = "webhook"
	Admission      Cause = "admission"
	Cache          Cause = "cache"
	RequestBody    Cause = "request-body"
	Response       Cause = "response"
	Encryption     Cause = "encryption"
	CPU            Cause = "cpu"
	Queue          Cause = "queue"
	Authentication Cause = "authentication"
	Authorization  Cause = "authorization"
	Aggregated     Cause = "aggregated-api"
	Conflict       Cause = "conflict"
	Unknown        Cause = "unknown"
)

// The causes in the blocks of programs other than the API server.
const (
	APIServer     Cause = "api-server"
	EventHandlers Cause = "event-handlers"
	Scheduling    Cause = "scheduling"
	IPTables      Cause = "iptables"
	Volume        Cause = "volume"
)

// A Share is the part of a request's time that one cause took.
type Share struct {
	Cause    Cause
	Duration time.Duration
}
