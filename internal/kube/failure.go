package kube

import (
	"strings"

	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/spans"
)

// failure returns the status message of an item whose error field is err.
func failure(item *block.Item, err string) string {
	switch {
	case item.Name == "GetByIndexSnapshot fail": // the cache then takes a slower way
		return ""
	case err == "" && !item.IsOperation && strings.HasSuffix(item.Name, " failed"):
		return item.Name
	}
	return err
}

// Unreachable returns the address that an error says could not be dialled, or "".
func Unreachable(message string) string {
	_, rest, _ := strings.Cut(message, "dial tcp")
	if host, ok := strings.CutPrefix(rest, ": lookup "); ok {
		rest = host
	}
	address, _, _ := strings.Cut(strings.TrimPrefix(rest, " "), " ")
	return strings.TrimSuffix(address, ":")
}

// FailedWebhook returns the admission webhook whose failure an error reports, or "".
func FailedWebhook(message string) string {
	_, rest, _ := strings.Cut(message, `failed calling webhook "`)
	name, _, _ := strings.Cut(rest, `"`)
	return name
}

// InheritFailures gives each span the error of a child that it failed with. A
// span has recovered if it went on to a step that succeeded.
func InheritFailures(s *spans.Span) {
	var failed *spans.Span
	for _, child := range s.Children {
		InheritFailures(child)
		switch {
		case child.Error != "":
			failed = child
		case failed == nil || CauseOf(failed) == spans.Response: // there is no second try at a response
		case IsStep(child) && !child.End.Before(failed.End):
			failed = nil
		}
	}
	if failed != nil && s.Error == "" {
		s.Error = failed.Error
	}
}
