package etcdlog

import (
	"strings"
	"time"
)

// An Event is something that etcd said about its own health.
type Event struct {
	Time time.Time     // when it was logged
	What string        // one of a few fixed phrases, such as "slow fdatasync"
	Took time.Duration // up to Time; 0 if the event is an instant
}

// events maps a phrase in etcd's message to an Event's What.
var events = [...]struct{ phrase, what string }{
	{"slow fdatasync", "slow fdatasync"},
	{" elected leader ", "leader elected"},
	{" changed leader from ", "leader changed"},
	{" lost leader ", "leader lost"},
	{"leader failed to send out heartbeat on time", "late heartbeat"},
	{"database space exceeded", "database space exceeded"},
	{"finished defragmenting", "defragmentation"},
}

func eventOf(e *entry) (Event, bool) {
	for _, known := range events {
		if strings.Contains(e.Msg, known.phrase) {
			at := parseTime(e.Ts)
			return Event{Time: at, What: known.what, Took: parseDuration(e.Took)}, !at.IsZero()
		}
	}
	return Event{}, false
}
