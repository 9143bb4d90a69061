package deliver

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// The protocols of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	protocolGRPC     = "grpc"
	protocolHTTP     = "http/protobuf"
	protocolHTTPJSON = "http/json"
)

// Config says where spans go. Whatever is left empty comes from the
// OTEL_EXPORTER_OTLP_* variables, or else has the specification's default.
type Config struct {
	Endpoint    string // a URL, whose scheme chooses TLS
	Protocol    string
	Headers     map[string]string // added to the environment's
	Compression string            // gzip or none

	// TLS wins over the files.
	TLS                       *tls.Config
	CAFile, CertFile, KeyFile string
}

// A target is a Config with nothing left open. The SDK's clients can read the
// environment too, but they only log a bad value and go on with a default.
type target struct {
	url      *url.URL
	protocol string
	headers  map[string]string
	gzip     bool
	tls      *tls.Config   // nil for plain text
	timeout  time.Duration // 0 for none
}

// env returns one of the exporter's variables, whose form for traces wins over the general one.
func env(name string) string {
	const prefix = "OTEL_EXPORTER_OTLP_"
	return strings.TrimSpace(cmp.Or(os.Getenv(prefix+"TRACES_"+name), os.Getenv(prefix+name)))
}

func (c Config) resolve() (t target, err error) {
	if t.url, t.protocol, err = c.address(); err != nil {
		return t, err
	}
	if t.headers, err = c.headers(); err != nil {
		return t, err
	}
	compression := strings.ToLower(cmp.Or(c.Compression, env("COMPRESSION"), "none"))
	if t.gzip = compression == "gzip"; !t.gzip && compression != "none" {
		return t, fmt.Errorf("compression %q is neither gzip nor none", compression)
	}
	ms, err := strconv.ParseUint(cmp.Or(env("TIMEOUT"), "10000"), 10, 31)
	if err != nil {
		return t, fmt.Errorf("OTEL_EXPORTER_OTLP_TIMEOUT %q is no number of milliseconds", env("TIMEOUT"))
	}
	t.timeout = time.Duration(ms) * time.Millisecond
	if t.url.Scheme == "https" {
		t.tls, err = c.tlsConfig()
	} else if c.TLS != nil || c.CAFile+c.CertFile+c.KeyFile != "" {
		err = fmt.Errorf("certificates are given, but the endpoint %s is not https://", t.url)
	}
	return t, err
}

func (c Config) address() (u *url.URL, protocol string, err error) {
	protocol = strings.ToLower(cmp.Or(c.Protocol, env("PROTOCOL")))
	if protocol != "" && protocol != protocolGRPC && protocol != protocolHTTP && protocol != protocolHTTPJSON {
		return nil, "", fmt.Errorf("protocol %q is none of grpc, http/protobuf and http/json", protocol)
	}
	isHTTP := strings.HasPrefix(protocol, "http")
	raw := cmp.Or(c.Endpoint, env("ENDPOINT"))
	switch {
	case raw == "" && isHTTP:
		raw = "http://localhost:4318"
	case raw == "":
		raw = "http://localhost:4317"
	case strings.Contains(raw, "://") || c.Endpoint != "" || isHTTP:
	case strings.EqualFold(env("INSECURE"), "true"): // only gRPC's variable may leave the scheme out
		raw = "http://" + raw
	default:
		raw = "https://" + raw
	}
	u, err = url.Parse(raw)
	switch {
	case strings.Contains(raw, "@") && (err != nil || u.User != nil || u.Host == ""):
		return nil, "", errors.New("the endpoint holds a password: give it in an Authorization header")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		const examples = "http://localhost:4317 or https://tempo.example.com"
		return nil, "", fmt.Errorf("endpoint %q is no URL like %s", raw, examples)
	}
	const path = "/v1/traces"
	hasPath := strings.HasSuffix(u.Path, path)
	switch {
	case protocol == "" && (hasPath || u.Port() == "4318"):
		protocol = protocolHTTP
	case !isHTTP:
		return u, protocolGRPC, nil
	}
	// The specification has the variable for traces used as it is, and the path added to any other URL.
	if exact := c.Endpoint == "" && os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != ""; !exact && !hasPath {
		u.Path = strings.TrimSuffix(u.Path, "/") + path
	}
	u.Path = cmp.Or(u.Path, "/")
	return u, protocol, nil
}

// headers never quotes a value in an error: it is probably a secret.
func (c Config) headers() (map[string]string, error) {
	pairs, err := ParsePairs(env("HEADERS"))
	if err != nil {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_HEADERS: %w", err)
	}
	headers := map[string]string{}
	for _, given := range []map[string]string{pairs, c.Headers} {
		for name, value := range given {
			if !httpguts.ValidHeaderFieldName(name) {
				return nil, errors.New("a header's name has a character that HTTP forbids")
			}
			if !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf("the value of the header %s has a character that HTTP forbids", name)
			}
			headers[strings.ToLower(name)] = value
		}
	}
	return headers, nil
}

// ParsePairs reads OpenTelemetry's "key=value,key=value" with percent-encoded
// values. Its errors quote nothing.
func ParsePairs(list string) (map[string]string, error) {
	pairs := map[string]string{}
	for i, pair := range strings.Split(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, value, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if key = strings.TrimSpace(key); !ok || key == "" || err != nil {
			return nil, fmt.Errorf("entry %d is not KEY=VALUE with a percent-encoded value", i+1)
		}
		pairs[key] = value
	}
	return pairs, nil
}

func (c Config) tlsConfig() (*tls.Config, error) {
	if c.TLS != nil {
		return c.TLS.Clone(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := cmp.Or(c.CAFile, env("CERTIFICATE")); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("CA certificate: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("CA certificate: %s holds no PEM certificate", path)
		}
	}
	certFile, keyFile := cmp.Or(c.CertFile, env("CLIENT_CERTIFICATE")), cmp.Or(c.KeyFile, env("CLIENT_KEY"))
	if (certFile == "") != (keyFile == "") {
		return nil, errors.New("a client certificate and its key must be given together")
	}
	if certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
