package evidence

import "testing"

func TestTheInnermostFaultWins(t *testing.T) {
	for text, want := range map[string]Fault{
		"context deadline exceeded": Deadline,
		"DeadlineExceeded desc = context deadline exceeded: last connection error: connection refused": Unreachable,
		"dial tcp 10.0.0.1:443: i/o timeout":                                     Unreachable,
		"read tcp 10.0.0.1:443: i/o timeout":                                     Deadline,
		"etcdserver: request timed out":                                          EtcdTimeout,
		"etcdserver: request timed out, possibly due to previous leader failure": NoLeader,
		"etcdserver: mvcc: database space exceeded":                              NoSpace,
		"the object has been modified":                                           "",
	} {
		if got := FaultOf(text); got != want {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}
