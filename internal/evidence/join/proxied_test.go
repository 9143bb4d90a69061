package join_test

import (
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestARequestThroughAnAggregatedServerIsOne(t *testing.T) {
	const path, alone = "/apis/x.io/v1/as", "unknown: List as"
	event := func(from, to, figures string) string { return auditEvent("id", path, "list", from, to, 200, figures) }
	outer, inner := event("00.000", "03.000", ""), event("00.100", "02.995", "etcd=2s")
	one := []string{"aggregated-api: List as(Call aggregated API server)"}
	block := strings.NewReplacer("/api/v1/namespaces/shop/pods/web", path, "PUT", "LIST", ":pods", ":as").
		Replace(request("List", "id", "u"))
	for name, c := range map[string]struct{ logs, want []string }{
		"the outer first": {[]string{outer, inner}, one},
		"the inner first": {[]string{inner, outer}, one},
		"the inner's clock is ahead": {
			[]string{outer, event("00.030", "03.020", "")},
			[]string{"aggregated-api: List as(~Call aggregated API server 10-3000)"},
		},
		"one of them printed a block": {
			[]string{event("00.000", "09.100", ""), event("00.000", "09.001", ""), block}, []string{alone},
		},
		"an id is reused on one server": {[]string{outer + event("00.100", "02.995", "")}, []string{alone, alone}},
		"or on two, in turn":            {[]string{outer, event("02.000", "04.000", "")}, []string{alone, alone}},
		"or for another path": {
			[]string{outer, auditEvent("id", "/apis/y.io/v1/as", "list", "00.100", "02.995", 200, "")},
			[]string{alone, alone},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var files []string
			for _, log := range c.logs {
				files = append(files, testlog.Temp(t, "log", log))
			}
			outlines(t, testlog.Files(t, files...), c.want...)
		})
	}
}
