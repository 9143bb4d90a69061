// Package block is the grammar of what k8s.io/utils/trace prints, in all its
// generations. It knows nothing of Kubernetes, OpenTelemetry or log wrappers.
//
//	Trace[42]: "Create" url:/api/v1/pods (10-Mar-2026 09:00:00.000) (total time: 900ms):
//	Trace[42]: ["Create etcd3" key:/pods/a 900ms (09:00:00.000)
//	Trace[42]:  ---"Txn call succeeded" 899ms (09:00:00.899)]
//	Trace[42]: [900.2ms] [900.2ms] END
//
// That is one [Block], printed as four pieces: a header, an operation, a step and
// the END. Operations and steps are its items. A [Piece] begins with a marker,
// "Trace[42]:", and ends with a terminator, its times. So a log that has lost its
// newlines reads like any other, and nesting comes from brackets, never from
// indentation.
//
// [Index] finds a piece, [Cut] measures it, [Parse] reads it, and [Build] makes a
// block of the pieces that belong together. [FindNumberless] does the first three
// for the oldest generation, which has no markers. No text makes any of them
// panic: a piece that cannot be read is Damaged, and a block says what it lacks.
package block
