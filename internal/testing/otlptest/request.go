package otlptest

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"regexp"
	"slices"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// A Request is one export, over either protocol.
type Request struct {
	*collectorpb.ExportTraceServiceRequest
	Header http.Header
}

// Spans lists the request's spans.
func (r Request) Spans() (all []*tracepb.Span) {
	for _, resource := range r.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			all = append(all, scope.GetSpans()...)
		}
	}
	return all
}

// FromJSON reads one export request in OTLP/JSON, and fails the test on a key that OTLP does not have.
func FromJSON(t testing.TB, line []byte) Request {
	t.Helper()
	message := &collectorpb.ExportTraceServiceRequest{}
	if err := unmarshalJSON(line, message); err != nil {
		t.Fatal(err)
	}
	return Request{ExportTraceServiceRequest: message}
}

var hexID = regexp.MustCompile(`("(?:trace|span|parentSpan)Id":\s*")([0-9a-fA-F]+)`)

// unmarshalJSON first turns the hexadecimal ids of OTLP into the base64 that protojson expects.
func unmarshalJSON(text []byte, message proto.Message) error {
	return protojson.Unmarshal(hexID.ReplaceAllFunc(text, func(field []byte) []byte {
		m := hexID.FindSubmatch(field)
		id, _ := hex.DecodeString(string(m[2]))
		return base64.StdEncoding.AppendEncode(slices.Clone(m[1]), id)
	}), message)
}
