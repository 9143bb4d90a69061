package otlptest

import (
	"cmp"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func (r *Receiver) serveHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/v1/traces" {
		http.NotFound(w, request)
		return
	}
	message, err := decode(request)
	var response *collectorpb.ExportTraceServiceResponse
	if err == nil {
		response, err = r.export(Request{message, request.Header})
	}
	if err != nil {
		refuse(w, status.Convert(err))
		return
	}
	marshal := proto.Marshal
	if isJSON(request) {
		marshal = protojson.Marshal
	}
	body, _ := marshal(response)
	w.Header().Set("Content-Type", request.Header.Get("Content-Type"))
	_, _ = w.Write(body)
}

func isJSON(request *http.Request) bool {
	return request.Header.Get("Content-Type") == "application/json"
}

func decode(request *http.Request) (message *collectorpb.ExportTraceServiceRequest, err error) {
	var body io.Reader = request.Body
	if request.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	wire, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	message = &collectorpb.ExportTraceServiceRequest{}
	if isJSON(request) {
		return message, unmarshalJSON(wire, message)
	}
	return message, proto.Unmarshal(wire, message)
}

func refuse(w http.ResponseWriter, answer *status.Status) {
	for _, detail := range answer.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			w.Header().Set("Retry-After", strconv.FormatInt(info.GetRetryDelay().GetSeconds(), 10))
		}
	}
	code := map[codes.Code]int{
		codes.Unavailable: http.StatusServiceUnavailable, codes.ResourceExhausted: http.StatusTooManyRequests,
		codes.Unauthenticated: http.StatusUnauthorized,
	}[answer.Code()]
	http.Error(w, answer.Message(), cmp.Or(code, http.StatusBadRequest))
}
