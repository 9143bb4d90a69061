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
	Unknown        Cause = "unknown"
)

// A Share is the part of a request's time that one cause took.
type Share struct {
	Cause    Cause
	Duration time.Duration
}
