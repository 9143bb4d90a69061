package etcdlog

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

var stepText = regexp.MustCompile(`^trace\[\d+\] '(.+)' (.*?) ?\(duration: (\S+)\)$`)

// span converts a request, moved by shift. etcd gives its steps lengths but no
// times, and leaves out the short ones, so they are laid end to end.
func (r *request) span(shift time.Duration) *spans.Span {
	s := r.newSpan(r.name, kube.KindOperation, r.detail)
	s.Kind, s.Start, s.End = trace.SpanKindServer, r.start.Add(shift), r.end.Add(shift)
	number, _ := strconv.ParseInt(r.number, 10, 64)
	kube.Set(s, spans.KeyTraceNumber.Int64(number))
	kube.Set(s, spans.KeyEtcdKey.String(r.key))
	at := s.Start
	for _, text := range r.steps {
		if m := stepText.FindStringSubmatch(text); m != nil {
			step := r.newSpan(m[1], kube.KindStep, m[2])
			step.Start, step.End = at, at.Add(parseDuration(m[3]))
			s.Children, at = append(s.Children, step), step.End
		}
	}
	return s
}

// newSpan reads fields spelled "{key:value; key:value; }".
func (r *request) newSpan(name, kind, fields string) *spans.Span {
	s := &spans.Span{Name: name, Kind: trace.SpanKindInternal, Resource: r.resource, Attributes: []attribute.KeyValue{
		spans.KeyName.String(name), spans.KeyKind.String(kind), spans.KeyCause.String(string(spans.Etcd)),
	}}
	for field := range strings.SplitSeq(strings.Trim(fields, "{}"), "; ") {
		key, value, _ := strings.Cut(field, ":")
		switch n, err := strconv.ParseInt(value, 10, 64); {
		case key == "" || value == "" || strings.HasPrefix(key, "klog."):
		case err == nil:
			kube.Set(s, attribute.Int64(key, n))
		default:
			kube.Set(s, attribute.String(key, value))
		}
	}
	return s
}
