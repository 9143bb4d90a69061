// Package deliver sends traces over OTLP and accounts for every span.
//
// A [Sender] gathers traces into batches, and uploads a few batches at a time. An upload is one or more attempts,
// each with a timeout. In the end every span is accepted, rejected (the receiver has refused it for good) or
// abandoned (the Sender has given up, or was cancelled), and an [Outcome] has the three counts.
//
// The package calls the SDK's OTLP clients directly, because the SDK's batch processor drops spans silently when
// its queue is full or an export fails. Its errors never quote a header's value or the endpoint's query.
package deliver
