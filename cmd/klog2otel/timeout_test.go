package main

import (
	"strings"
	"sync"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
)

func TestASilentReceiverFailsReplayAndMakesFollowUnready(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "200")
	receiver := otlptest.Silent(t)
	var replays sync.WaitGroup
	defer replays.Wait()
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		to := []string{"--endpoint", receiver.URL, "--protocol", protocol}
		replays.Go(func() {
			klog2otel(t, slowGet(1, "nodes"), append([]string{"replay"}, to...)...).
				expect(t, 1, "1 span not delivered: gave up on .* no answer within 200ms")
		})
		f := startFollower(t, strings.NewReader(slowGet(1, "nodes")), append(to, "--listen=127.0.0.1:0")...)
		f.awaitPage("/readyz", "^503 cannot send: no answer within 200ms")
		f.signal()
	}
}
