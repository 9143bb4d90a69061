package kube

import (
	"strings"

	"github.com/klog2otel/klog2otel/spans"
)

// A meaning says what ran during an operation, or in the interval that ends at
// a step. The cause is empty where the name leaves it open.
type meaning struct {
	cause spans.Cause
	words string
	flags flags
	when  func(setting) bool // nil is always
}

type flags uint8

const (
	misleads flags = 1 << iota // the name suggests something else
	closes                     // the step is the last thing that its operation does
	call                       // the operation is a call to etcd or a webhook
	part                       // only an API server prints the operation, mostly for a request
	parallel                   // the operation can run beside others of its name
	read                       // no other operation begins during this one
)

// A setting is where a name was printed.
type setting struct {
	span, parent *spans.Span
	hasAuditID   bool // the block has the field, even if empty, which dates it
}

func (s setting) under(name string) bool { return s.parent != nil && s.parent.Name == name }

func inUpdate(s setting) bool       { return s.under("GuaranteedUpdate etcd3") }
func withoutAuditID(s setting) bool { return !s.hasAuditID }
func withoutVersion(s setting) bool {
	return s.span.Attribute("resource-version").AsString() == ""
}

func ofEvent(s setting) bool {
	return s.under("Create etcd3") && strings.HasSuffix(s.parent.Attribute("type").AsString(), ".Event")
}

func inHandler(name string) func(setting) bool {
	return func(s setting) bool { return s.parent != nil && HandlerName(s.parent) == name }
}

func ofPodLog(s setting) bool { return s.parent != nil && s.parent.Name == "Get pods/log" }

// meanings lists, for each name, its readings in the order that they are tried.
var meanings = map[string][]meaning{
	// Handlers' steps.
	"limitedReadBody succeeded":            {{spans.RequestBody, "receiving the request's body", misleads, nil}},
	"limitedReadBody done":                 {{spans.RequestBody, "receiving the request's body", misleads, nil}},
	"limitedReadBody failed":               {{spans.RequestBody, "receiving the request's body", misleads, nil}},
	"About to convert to expected version": {{spans.RequestBody, "receiving the request's body", misleads, withoutAuditID}, {spans.CPU, "parsing options", misleads, nil}},
	"Conversion done":                      {{spans.CPU, "decoding the body", 0, nil}},
	"About to store object in database":    {{spans.CPU, "copying and checking the object, not storing it", misleads, nil}},
	"Write to database call succeeded":     {{"", "admission, validation or etcd", misleads, nil}},
	"Write to database call finished":      {{"", "admission, validation or etcd", misleads, nil}},
	"Write to database call failed":        {{"", "admission, validation or etcd", misleads, nil}},
	"Object stored in database":            {{"", "admission, validation or etcd", misleads, nil}},
	"Recorded the audit event":             {{spans.CPU, "parsing options", misleads, nil}},
	"Decoded delete options":               {{spans.CPU, "parsing options", 0, nil}},
	"About to apply patch":                 {{spans.Etcd, "reading the current object", misleads, nil}},
	"About to check admission control":     {{spans.CPU, "applying the patch, not admission", misleads, nil}},
	"About to delete object from database": {{spans.CPU, "checking options", misleads, nil}},
	"Object deleted from database":         {{spans.Etcd, "reading and deleting in etcd", 0, nil}},
	"About to Get from storage":            {{spans.CPU, "parsing options", misleads, nil}},
	"About to process Get options":         {{spans.CPU, "parsing options", 0, nil}},
	"About to List from storage":           {{spans.CPU, "parsing options", misleads, nil}},
	"Listing from storage done":            {{"", "the list, from etcd or the watch cache", 0, nil}},
	"About to write a response": {
		{"", "finding the pod and its node", misleads, ofPodLog},
		{spans.Etcd, "the read from etcd", misleads, inHandler("Get")},
		{spans.Etcd, "listing and deleting each item", misleads, inHandler("Delete")},
		{spans.CPU, "next to nothing", 0, nil},
	},
	"Writing http response done":  {{spans.Response, "encoding and sending the response", 0, nil}},
	"Transformed response object": {{spans.Response, "encoding and sending the response", misleads, nil}},

	// The etcd store.
	"GuaranteedUpdate etcd3":         {{spans.Etcd, "an update in etcd, with admission inside it", call | part, nil}},
	"Create etcd3":                   {{spans.Etcd, "a create in etcd", call | part, nil}},
	"Get etcd3":                      {{spans.Etcd, "a read from etcd", call | part | read, nil}},
	"GetToList etcd3":                {{spans.Etcd, "a read from etcd", call | part | read, nil}},
	"List etcd3":                     {{spans.Etcd, "a list from etcd, with decoding", call | part | read, nil}},
	"List(recursive=true) etcd3":     {{spans.Etcd, "a list from etcd, with decoding", call | part | read, nil}},
	"List(recursive=false) etcd3":    {{spans.Etcd, "a read from etcd", call | part | read, nil}},
	"initial value restored":         {{spans.Etcd, "reading the current object from etcd", misleads, nil}},
	"About to Encode":                {{spans.Admission, "admission and validation, not encoding", misleads, inUpdate}, {spans.CPU, "checks", 0, nil}},
	"Encode succeeded":               {{spans.CPU, "encoding", 0, nil}},
	"Encode failed":                  {{spans.CPU, "encoding", closes, nil}},
	"TransformToStorage succeeded":   {{spans.Etcd, "getting a lease from etcd", misleads, ofEvent}, {spans.Encryption, "encryption at rest", misleads, nil}},
	"TransformToStorage finished":    {{spans.Etcd, "getting a lease from etcd", misleads, ofEvent}, {spans.Encryption, "encryption at rest", misleads, nil}},
	"TransformToStorage failed":      {{spans.Encryption, "encryption at rest", misleads | closes, nil}},
	"Transaction prepared":           {{spans.Admission, "admission, validation and encoding", misleads, withoutAuditID}, {spans.Etcd, "getting a lease from etcd", misleads, nil}},
	"Txn call completed":             {{spans.Etcd, "the etcd transaction", closes, nil}},
	"Txn call finished":              {{spans.Etcd, "the etcd transaction", closes, nil}},
	"Txn call succeeded":             {{spans.Etcd, "the etcd transaction", closes, nil}},
	"Txn call failed":                {{spans.Etcd, "the etcd transaction", closes, nil}},
	"Transaction committed":          {{spans.Etcd, "the etcd transaction", closes, nil}},
	"Retry value restored":           {{spans.Etcd, "reading the value that won a conflict", misleads, nil}},
	"Get call succeeded":             {{spans.Etcd, "the read from etcd", closes, nil}},
	"Get call failed":                {{spans.Etcd, "the read from etcd", closes, nil}},
	"TransformFromStorage succeeded": {{spans.Encryption, "decryption", misleads | closes, nil}},
	"TransformFromStorage failed":    {{spans.Encryption, "decryption", misleads | closes, nil}},
	"Decode succeeded":               {{spans.CPU, "decoding", closes, nil}},
	"Decode failed":                  {{spans.CPU, "decoding", closes, nil}},
	"decode succeeded":               {{spans.CPU, "decoding", closes, nil}},
	"decode finished":                {{spans.CPU, "decoding", closes, nil}},
	"decode failed":                  {{spans.CPU, "decoding", closes, nil}},

	"TransformToStorage with envelopeTransformer":   {{spans.Encryption, "encryption with a KMS", part, nil}},
	"TransformFromStorage with envelopeTransformer": {{spans.Encryption, "decryption with a KMS", part, nil}},

	// The watch cache.
	"cacher.Get":                        {{spans.Etcd, "a read that the cache passed on to etcd", misleads | part, withoutVersion}, {spans.Cache, "a read from the watch cache", part, nil}},
	"cacher.GetList":                    {{spans.Cache, "a list from the watch cache", part, nil}},
	"cacher list":                       {{spans.Cache, "a list from the watch cache", part, nil}},
	"cacher.getKeys":                    {{spans.Cache, "listing the watch cache's keys", part, nil}},
	"cacher.Watch":                      {{spans.Cache, "starting a watch", part, nil}},
	"Ready":                             {{spans.Cache, "waiting for the cache to start", misleads, nil}},
	"getCurrentRV success":              {{spans.Etcd, "asking etcd for its revision", misleads, nil}},
	"GetCurrentResourceVersion succeed": {{spans.Etcd, "asking etcd for its revision", misleads, nil}},
	"watchCache locked acquired":        {{spans.Cache, "waiting for the cache's lock", 0, nil}},
	"watchCache fresh enough":           {{spans.Cache, "waiting for the cache to catch up", misleads, nil}},
	"Listed items from cache":           {{spans.Cache, "collecting the items", 0, nil}},
	"Resized result":                    {{spans.CPU, "matching selectors", misleads, nil}},
	"Filtered items":                    {{spans.CPU, "copying the results", closes, nil}},

	// Webhooks.
	"Call mutating webhook":     {{spans.Webhook, "a mutating admission webhook", call | part, nil}},
	"Call validating webhook":   {{spans.Webhook, "a validating admission webhook", call | part | parallel, nil}},
	"Call conversion webhook":   {{spans.Webhook, "a custom resource's conversion webhook", call | part, nil}},
	"Call Audit Events webhook": {{spans.Webhook, "sending audit events", call, nil}},
	"Request completed":         {{spans.Webhook, "the round trip to the webhook", closes, nil}},
	"Patch applied":             {{spans.CPU, "applying the webhook's patch", closes, nil}},

	// Responses.
	"SerializeObject":                 {{spans.Response, "encoding and sending the response", misleads | part, nil}},
	"WatchServer.HandleHTTP":          {{spans.Response, "streaming a watch", part, nil}},
	"About to start writing response": {{spans.CPU, "encoding the response", misleads, nil}},
	"Write call succeeded":            {{spans.Response, "compressing and sending the response", 0, nil}},
	"Write call finished":             {{spans.Response, "compressing and sending the response", 0, nil}},
	"Write call failed":               {{spans.Response, "compressing and sending the response", closes, nil}},
	"Writing initial events done":     {{spans.Response, "sending a watch's initial objects", 0, nil}},
}

var unknownMeaning meaning

func meaningOf(name string, s setting) *meaning {
	readings := meanings[name]
	for i := range readings {
		if m := &readings[i]; m.when == nil || m.when(s) {
			return m
		}
	}
	return &unknownMeaning
}

func flagsOf(name string) flags {
	if readings := meanings[name]; len(readings) > 0 {
		return readings[0].flags
	}
	return 0
}

// Explain says in a few words what ran during a span that has a parent, and
// whether its name suggests something else. The words are empty for a name that
// is not known.
func Explain(span, parent *spans.Span) (words string, misleading bool) {
	readings := meanings[PrintedName(span)]
	for _, hasAuditID := range [...]bool{true, false} {
		for _, m := range readings {
			if m.cause == CauseOf(span) && (m.when == nil || m.when(setting{span, parent, hasAuditID})) {
				return m.words, m.flags&misleads != 0
			}
		}
	}
	return "", false
}

// IsPart reports whether a block that stands alone may belong to a request.
func IsPart(root *spans.Span) bool {
	return !IsRequest(root) && (flagsOf(root.Name)&part != 0 || IsWebhook(root) || root.Attribute(spans.KeyAuditID).AsString() != "")
}

// IsWebhook reports whether s is a call to a webhook, for a request.
func IsWebhook(s *spans.Span) bool {
	return s.Attribute(spans.KeyWebhook).AsString() != "" && !IsStep(s)
}

// RunsInParallel reports whether s can run beside other calls of its kind.
func RunsInParallel(s *spans.Span) bool { return flagsOf(PrintedName(s))&parallel != 0 }
