package deliver

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
)

func newHTTPClient(t target) (client otlptrace.Client, disconnect func()) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: firstContact}).DialContext,
		TLSClientConfig:     t.tls,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: maxInFlight,
		IdleConnTimeout:     time.Minute,
	}
	compression, encoding := otlptracehttp.NoCompression, otlptracehttp.EncodingProtobuf
	if t.gzip {
		compression = otlptracehttp.GzipCompression
	}
	if t.protocol == protocolHTTPJSON {
		encoding = otlptracehttp.EncodingJSON
	}
	return otlptracehttp.NewClient(
		otlptracehttp.WithHTTPClient(&http.Client{
			Transport: observedTransport{transport},
			// A redirect would turn the POST into a GET, or take the headers elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
		otlptracehttp.WithEndpointURL(t.url.String()),
		otlptracehttp.WithTLSClientConfig(t.tls), // clears one from the environment
		otlptracehttp.WithHeaders(t.headers),
		otlptracehttp.WithCompression(compression),
		otlptracehttp.WithEncoding(encoding),
		otlptracehttp.WithTimeout(t.timeout),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}),
	), transport.CloseIdleConnections
}

type observedTransport struct{ next http.RoundTripper }

func (o observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	r := replyOf(request.Context())
	response, err := o.next.RoundTrip(request)
	if err != nil {
		// A receiver that lets the time run out is slow, not absent.
		r.reached, r.retryable, r.err = request.Context().Err() != nil, true, err
		return nil, err
	}
	r.reached = true
	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests, code >= http.StatusBadGateway && code <= http.StatusGatewayTimeout:
		r.retryable, r.wait = true, retryAfter(response.Header.Get("Retry-After"))
		r.err = fmt.Errorf("HTTP %s", response.Status)
	case code < 300 && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		r.shutOut, r.err = true, errors.New("the answer is a web page: this is a UI's port, not an OTLP receiver's")
	case code >= http.StatusMultipleChoices && code <= http.StatusProxyAuthRequired && code != http.StatusBadRequest:
		r.shutOut = true
	}
	return response, nil
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
