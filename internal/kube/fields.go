package kube

import (
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/spans"
)

// MaxAuditID is how much of an audit-id a block shows.
const MaxAuditID = 64

// maxFields bounds the attributes of a span. The last one takes the rest.
const maxFields = 100

// fields is what appendFields learns on the way.
type fields struct {
	count      int
	hasAuditID bool
	hasAccept  bool
	hasVerb    bool
	err        string
}

// appendFields appends an attribute for each field in text that has a value.
// Values are printed raw, so where one ends has to be worked out.
func appendFields(attributes []attribute.KeyValue, text string) ([]attribute.KeyValue, fields) {
	var f fields
	for text != "" {
		key := "fields"
		if n := block.KeyLen(text); n > 0 {
			key, text = text[:n], text[n+1:]
		}
		end := len(text)
		if f.count < maxFields {
			end = f.valueLen(key, text)
		}
		value := text[:end]
		text = text[min(len(text), end+1):]
		f.note(key, value)
		if value == "" {
			continue
		}
		name := attributeKey(key)
		if indexOf(attributes, name) >= 0 {
			// No key is printed twice, so this one was part of a value.
			last := &attributes[len(attributes)-1]
			last.Value = attribute.StringValue(last.Value.String() + "," + key + ":" + value)
			continue
		}
		attributes = append(attributes, attribute.KeyValue{Key: name, Value: attributeValue(key, value)})
	}
	return attributes, f
}

func (f *fields) note(key, value string) {
	f.count++
	switch key {
	case "audit-id":
		f.hasAuditID = true
	case "accept":
		f.hasAccept = true
	case "verb":
		f.hasVerb = true
	case "err", "error":
		if value != "<nil>" {
			f.err = value
		}
	}
}

// valueLen returns the length of the value that text starts with. A client can
// put anything in the values it chooses, but not after them, so these run to
// the last place where the next key can be.
func (f *fields) valueLen(key, text string) int {
	end := -1
	switch key {
	case "err":
		return len(text)
	case "error": // from 1.37 a Reflector prints a count after it
		if before, ok := strings.CutSuffix(strings.TrimRight(text, "0123456789"), ",count:"); ok {
			return len(before)
		}
		return len(text)
	case "accept":
		end = firstOf(strings.Index, text, ",audit-id:", ",protocol:")
	case "audit-id":
		reach := text[:min(len(text), MaxAuditID+len("...,client:"))]
		if f.count > 0 { // in a handler
			end = strings.LastIndex(reach, ",client:")
		} else {
			end = firstOf(strings.LastIndex, reach, ",key:", ",method:", ",type:")
		}
	case "user-agent":
		end = f.userAgentLen(text)
	}
	if end >= 0 {
		return end
	}
	for from := 0; ; from++ {
		i := strings.IndexByte(text[from:], ',')
		if i < 0 {
			return len(text)
		}
		from += i
		if block.KeyLen(text[from+1:]) > 0 {
			return from
		}
	}
}

func (f *fields) userAgentLen(text string) int {
	if f.hasAccept { // from 1.26, where the verb follows
		if end := strings.LastIndex(text, ",verb:"); end >= 0 {
			return end
		}
	}
	end := firstOf(strings.LastIndex, text, ",client:", ",audit-id:", ",accept:", ",protocol:", ",verb:")
	if end < 0 {
		return len(text)
	}
	if id := strings.LastIndex(text[:end], ",audit-id:"); id >= 0 && !f.hasAuditID {
		return id
	}
	return end
}

// firstOf returns where index finds the first of the keys that text has, or -1.
func firstOf(index func(text, key string) int, text string, keys ...string) int {
	for _, key := range keys {
		if i := index(text, key); i >= 0 {
			return i
		}
	}
	return -1
}

func attributeKey(key string) attribute.Key {
	switch key {
	case "url":
		return spans.KeyPath
	case "user-agent":
		return spans.KeyUserAgent
	case "client":
		return spans.KeyClient
	case "protocol":
		return spans.KeyProtocol
	}
	if strings.HasPrefix(key, "klog.") {
		key = "field." + key
	}
	return attribute.Key(key)
}

func attributeValue(key, value string) attribute.Value {
	switch key {
	case "protocol":
		value = strings.TrimPrefix(value, "HTTP/")
		if value == "2.0" || value == "3.0" {
			value = value[:1]
		}
	case "len", "count", "limit", "size", "Depth", "event-count", "length":
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return attribute.Int64Value(n)
		}
	}
	return attribute.StringValue(value)
}
