package deliver

import (
	"fmt"
	"strings"
	"testing"
)

func TestConfigAndEnvironment(t *testing.T) {
	for _, c := range []struct {
		config Config
		env    string // after OTEL_EXPORTER_OTLP_
		want   string
	}{
		{want: "grpc http://localhost:4317 map[] gzip=false 10s"},
		{env: "PROTOCOL=http/protobuf", want: "http/protobuf http://localhost:4318/v1/traces"},
		{env: "PROTOCOL=grpc TRACES_PROTOCOL=http/json ENDPOINT=https://a/b/", want: "http/json https://a/b/v1/traces"},
		{env: "PROTOCOL=http/protobuf ENDPOINT=http://a TRACES_ENDPOINT=http://b/exact", want: "http://b/exact map"},
		{env: "PROTOCOL=http/protobuf TRACES_ENDPOINT=http://b", want: "http://b/ map"},
		{env: "ENDPOINT=192.0.2.5:4317", want: "grpc https://192.0.2.5:4317"},
		{env: "ENDPOINT=a:4317 INSECURE=true", want: "grpc http://a:4317"},
		{env: "ENDPOINT=https://a INSECURE=true", want: "grpc https://a"},
		{env: "COMPRESSION=gzip TIMEOUT=2500", want: "gzip=true 2.5s"},
		{env: "TIMEOUT=2500 TRACES_TIMEOUT=300", want: "gzip=false 300ms"},
		{Config{Endpoint: "https://b:4318"}, "ENDPOINT=http://a", "http/protobuf https://b:4318/v1/traces"},
		{Config{Endpoint: "http://b/v1/traces", Protocol: "http/protobuf"}, "", "http://b/v1/traces map"},
		{Config{Headers: map[string]string{"B": "flag"}}, "HEADERS=a=x%20y,b=env", "map[a:x y b:flag]"},

		{env: "PROTOCOL=thrift", want: "is none of"},
		{env: "TIMEOUT=10s", want: "no number of milliseconds"},
		{env: "COMPRESSION=zstd", want: "neither gzip nor none"},
		{env: "HEADERS=secret", want: "entry 1 is not KEY=VALUE"},
		{env: "HEADERS=a=secret%0A", want: "the value of the header a"},
		{env: "ENDPOINT=https://me:secret@a", want: "holds a password"},
		{env: "ENDPOINT=https://a CLIENT_KEY=k", want: "must be given together"},
		{Config{CAFile: "ca.pem"}, "", "is not https://"},
	} {
		t.Run(c.want, func(t *testing.T) {
			for pair := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv("OTEL_EXPORTER_OTLP_"+name, value)
			}
			to, err := c.config.resolve()
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprintf("%s %s %v gzip=%v %v", to.protocol, to.url, to.headers, to.gzip, to.timeout)
			}
			if !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
				t.Errorf("%+v with %s: %s", c.config, c.env, got)
			}
		})
	}
}
