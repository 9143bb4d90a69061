package findings

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/spans"
)

// A record is what is kept of a trace. Its names are numbers in the collector's
// tables, so the garbage collector has nothing in it to scan.
type record struct {
	interval // from the request's arrival
	id       trace.TraceID
	line     int32
	// admitted is the milliseconds known to have gone by before the handler.
	admitted int32
	// calling is the milliseconds known to have gone on etcd and webhooks.
	calling int32
	// object is a hash of the path that an update or a patch wrote to, or 0.
	object uint32
	// parts has the main cause, and a second if that was slow by itself.
	parts [2]part

	file, server, client, user, operation, resource uint16
	lease                                           uint16 // if traits has failedLease
	status                                          uint16
	traits                                          traits
}

// records are kept in chunks, so that growing copies nothing. They sort by arrival.
type records struct {
	chunks []*[chunkSize]record
	n      int
	parts  int // of them all
}

const chunkSize = 1024

func (rs *records) at(i int) *record { return &rs.chunks[i/chunkSize][i%chunkSize] }

func (rs *records) add(r record) {
	if rs.n%chunkSize == 0 {
		rs.chunks = append(rs.chunks, new([chunkSize]record))
	}
	*rs.at(rs.n), rs.n = r, rs.n+1
	if rs.parts++; r.parts[1].ms > 0 {
		rs.parts++
	}
}

func (rs *records) Len() int           { return rs.n }
func (rs *records) Less(i, k int) bool { return rs.at(i).from < rs.at(k).from }
func (rs *records) Swap(i, k int)      { *rs.at(i), *rs.at(k) = *rs.at(k), *rs.at(i) }

// A part is the time that one cause took, in milliseconds.
type part struct {
	ms int32
	// claim is 1 more than the number of the claim that has it.
	claim int32
	// subject is the webhook, if the cause is one.
	subject uint16
	cause   uint8
	fault   failure
}

// A failure says how a part ended.
type failure uint8

const (
	noFailure failure = iota
	otherFailure
	noSpace
	noLeader
	cacheBehind
)

type traits uint16

const (
	isRequest  traits = 1 << iota
	isEtcdsOwn        // a call in etcd's log that no known request made
	isGet
	isList
	isQuick // it is a record only for failing
	isProxied
	isCustom // its group is none of Kubernetes' own
	// isMeasured says that what is unexplained went by inside the handler.
	isMeasured
	// hasBlock says that a call to storage would have been printed, had it been slow.
	hasBlock
	// hasFigures says that a read from etcd would have been measured.
	hasFigures
	// hasStorage says that the request is known to have waited for etcd at all.
	hasStorage
	// isBulky says that making the response took the time, and not sending it.
	isBulky
	failed
	failedOpen
	failedLease
)

func (r *record) is(t traits) bool { return r.traits&t != 0 }

func (r *record) set(t traits, holds bool) {
	if holds {
		r.traits |= t
	}
}

// These causes are finer than a trace's.
const (
	conversion spans.Cause = "conversion"
	// webhooks is a figure that adds up several, or does not name the one.
	webhooks spans.Cause = "webhooks"
)
