// Package kube knows what the names and fields in Kubernetes' blocks mean.
//
// A [Builder] turns a block into a [Tree] of spans. It makes attributes of the
// fields, corrects the times of nested operations, and gives each span a cause
// from the tables of meanings. A meaning is what ran during an operation, or
// before a step. It can depend on the generation, which is the run of releases
// whose blocks have that shape. Where time is one of two things its cause is
// unknown, and [Explain] names both.
//
// [Shares] divides a request's time among causes. A [Target] is what a request's
// path names, and [Values] gives the same keys for every release.
//
// Everything here depends on one block or one trace alone. To teach it a new name,
// add a row to meanings_apiserver.go or meanings_clients.go.
package kube
