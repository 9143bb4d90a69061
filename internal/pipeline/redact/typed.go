package redact

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/spans"
)

// Files hides the paths that the user typed, and lists them.
func (r *Redactor) Files(paths []string) string {
	hidden := make([]string, len(paths))
	for i, path := range paths {
		hidden[i] = r.File(path)
	}
	return strings.Join(hidden, ", ")
}

// Condition hides a filter's condition, such as namespace!=shop.
func (r *Redactor) Condition(text string) string {
	if r == nil {
		return text
	}
	key := text[:strings.IndexAny(text+"=", "!<>=")]
	value := strings.TrimLeft(text[len(key):], "!<>=")
	operator := text[len(key) : len(text)-len(value)]
	switch attribute.Key(key) {
	case "client": // which is a program, here, as well as an address
		return key + operator + r.program(value)
	case spans.KeyCause:
		return key + operator + oneOf(safeCauses)(r, value)
	}
	kv := r.attribute(attribute.String(key, value))
	return string(kv.Key) + operator + kv.Value.AsString()
}

// Key returns the key that an attribute has after redaction.
func (r *Redactor) Key(key attribute.Key) attribute.Key {
	if r == nil {
		return key
	}
	return r.attribute(key.Bool(true)).Key
}

// URL hides the host and the path of a link.
func (r *Redactor) URL(text string) string {
	if r == nil {
		return text
	}
	return r.url(text)
}
