package spans_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/spans"
)

// This adds up a log's time by cause, and finds its slowest call to a webhook.
func ExampleTrace() {
	file, err := os.Open("../examples/kube-apiserver.log")
	if err != nil {
		log.Fatal(err)
	}
	total := map[spans.Cause]time.Duration{}
	var slowest time.Duration
	for trace, err := range convert.Traces(file, convert.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		for _, share := range trace.Causes {
			total[share.Cause] += share.Duration
		}
		for span := range trace.All() {
			if span.Attribute(spans.KeyWebhook).AsString() != "" {
				slowest = max(slowest, span.Duration())
			}
		}
	}
	fmt.Println("etcd:", total[spans.Etcd].Round(time.Second))
	fmt.Println("webhooks:", total[spans.Webhook].Round(time.Second), "and at most", slowest, "a call")
	// Output:
	// etcd: 13s
	// webhooks: 6s and at most 981ms a call
}

// This lists who was hit by the failures in a control plane's logs.
func ExampleTrace_Failed() {
	failures := map[string]int{}
	for trace, err := range convert.Files([]string{"../testdata/captures/v1.29"}, convert.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		if trace.IsRequest() && !trace.IsLongRunning() && trace.Failed() {
			failures[trace.Root.Attribute(spans.KeyUser).AsString()]++
		}
	}
	fmt.Println(failures)
	// Output: map[shop-operator:8]
}
