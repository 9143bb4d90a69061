package evidence

import (
	"regexp"
	"strings"
)

// An ErrorClass is the reason that an error gives. It is empty if the reason is not a known one.
type ErrorClass string

// The classes of error.
const (
	NoSpace     ErrorClass = "no space" // etcd's database has reached its quota
	NoLeader    ErrorClass = "no leader"
	EtcdTimeout ErrorClass = "etcd timed out" // as etcd itself reports
	Locked      ErrorClass = "database locked"
	DiskFull    ErrorClass = "disk full"
	Corrupt     ErrorClass = "damaged data"
	OutOfMemory ErrorClass = "out of memory"

	KMS           ErrorClass = "KMS plug-in"
	Undecryptable ErrorClass = "cannot decrypt" // no configured key fits the stored data
	AuditFailed   ErrorClass = "audit backend"
	CacheBehind   ErrorClass = "cache behind" // the watch cache was filling, or lacked a revision
	ShuttingDown  ErrorClass = "shutting down"

	CertificateExpired ErrorClass = "certificate expired" // or it is not valid yet
	CertificateRefused ErrorClass = "certificate refused"
	TokenExpired       ErrorClass = "token expired"
	TokenRefused       ErrorClass = "token refused"

	Tunnel      ErrorClass = "tunnel down"
	BadGateway  ErrorClass = "bad gateway"  // a tunnel answered, but did not reach the other end
	NoEndpoints ErrorClass = "no endpoints" // a Service has no ready pod, or does not exist
	Unreachable ErrorClass = "unreachable"  // no connection could be made, or it broke
	Deadline    ErrorClass = "deadline"     // the caller's time ran out
	Canceled    ErrorClass = "canceled"     // the caller hung up
)

// gap stands in a phrase, at most once, for any text, such as an address.
const gap = "…"

// errorPhrases has the wording of each class. One error can wrap another, so
// the first class that matches wins, and the more specific ones come first.
var errorPhrases = [...]struct {
	class   ErrorClass
	phrases []string
}{
	// A server that stops closes its own connections, whatever is at their other end.
	{Canceled, []string{"the client connection is closing"}},
	{KMS, []string{
		"remote KMS provider", "check for KMS Provider", "kmsv2 Provider", "failed to decrypt DEK",
		"failed to encrypt DEK", "encryptedDEKSource with keyID", "unable to transform key…rpc error",
		// etcd's own errors are not wrapped like this.
		"Internal error occurred: rpc error…dial unix",
	}},
	{Undecryptable, []string{
		"no matching key was found for the provided", "no matching prefix found", "invalid padding on input",
		"identity transformer tried to read encrypted data", "message authentication failed",
		"output array was not large enough for encryption", "from the storage is not transformable",
	}},
	{AuditFailed, []string{"failed to store audit event", "audit buffer queue blocked"}},
	{NoSpace, []string{"database space exceeded", "etcdserver: no space"}},
	{DiskFull, []string{"no space left on device", "database or disk is full", "disk quota exceeded"}},
	{Locked, []string{"database is locked", "database table is locked"}},
	{Corrupt, []string{
		"crc mismatch", "disk image is malformed", "raft log corrupted", "failed to find database snapshot file",
		"failed to get all reachable pages", "invalid database", "invalid freelist page", "Page expected to be",
		"max entry size limit exceeded", "etcdserver: corrupt cluster", "found data inconsistency",
	}},
	{OutOfMemory, []string{"out of memory", "cannot allocate memory"}},
	{NoLeader, []string{
		"etcdserver: leader changed", "etcdserver: no leader", "due to previous leader failure",
		"etcdserver: not leader",
	}},
	{EtcdTimeout, []string{"etcdserver: request timed out", "etcdserver: too many requests"}},
	{BadGateway, []string{"proxy error from…Bad Gateway"}},
	{Tunnel, []string{
		"No agent available", "No backend available", "dial timeout, backstop", "tunnel closed",
		"konnectivity-server.socket", "proxy error from…while dialing", "response from CONNECT to",
		"failed to find Session for client",
		":9345: connect", // RKE2's supervisor, whose port is fixed
	}},
	{CertificateExpired, []string{"certificate has expired", "tls: expired certificate"}},
	{CertificateRefused, []string{
		"x509: certificate", "x509: cannot validate", "failed to verify certificate", "tls: bad certificate",
		"tls: unknown certificate", "tls: certificate required", "unable to load root certificates",
	}},
	{TokenExpired, []string{"token has expired", "token is expired"}},
	{NoEndpoints, []string{"no endpoints available", `: service "…" not found`}},
	{Unreachable, []string{
		"connection refused", "no route to host", "network is unreachable", "no such host", "connection reset",
		"error reading from server", "transport is closing", "etcdserver: server stopped", "dial tcp…i/o timeout",
		"connect: no such file", "connect: connection timed out", "connect: operation not permitted",
	}},
	{CacheBehind, []string{"storage is (re)initializing", "Too large resource version"}},
	{ShuttingDown, []string{"apiserver is shutting down"}},
	{Deadline, []string{
		"deadline exceeded", "Client.Timeout", "i/o timeout", "Handler timeout", "TLS handshake timeout",
		"canceled while waiting for connection",
	}},
	{Canceled, []string{"context canceled", "operation was canceled", "client disconnected"}},
	// The server says "invalid bearer token" also when it could not check the token.
	{TokenRefused, []string{"invalid bearer token", "token has been invalidated", "oidc: verify token"}},
}

// notBase64 is the error of a server that has no encryption configured, and reads encrypted data.
// Its last decoder tries base64, and stops at the colon of the prefix "k8s:enc:".
const notBase64 = "illegal base64 data at input byte 3"

// notBase64InStorage finds that error where it is not about a request's body, a token or a
// certificate, whose errors have other words before it. "3: " is how the server prints its value.
var notBase64InStorage = regexp.MustCompile(
	`(?:^|^3: |^Internal error occurred: |failed to list \S+(?: Kind=\S+)?: )` + notBase64 + `(?:$|;)`)

// ClassOf returns the class of an error's text, from an event or a span's status.
func ClassOf(text string) ErrorClass {
	if text == "" {
		return ""
	}
	if strings.Contains(text, notBase64) && notBase64InStorage.MatchString(text) {
		return Undecryptable
	}
	for _, p := range splitPhrases {
		if _, rest, found := strings.Cut(text, p.first); found && strings.Contains(rest, p.second) {
			return p.class
		}
	}
	return ""
}

// A splitPhrase is the text before a phrase's gap, and any after it.
type splitPhrase struct {
	class         ErrorClass
	first, second string
}

var splitPhrases = func() (all []splitPhrase) {
	for _, row := range errorPhrases {
		for _, phrase := range row.phrases {
			first, second, _ := strings.Cut(phrase, gap)
			all = append(all, splitPhrase{row.class, first, second})
		}
	}
	return all
}()

// ErrorPhrases returns the wording that [ClassOf] goes by, which redaction must keep.
// A "…" in a phrase stands for any text.
func ErrorPhrases() []string {
	all := []string{notBase64}
	for _, row := range errorPhrases {
		all = append(all, row.phrases...)
	}
	return all
}

var dialError = regexp.MustCompile(`dial (?:tcp|unix)(?: |: lookup )(\S+?):?(?: |$)`)

// DialledAddress returns the address, host or socket that an error says could not be dialled, or "".
func DialledAddress(text string) string {
	if match := dialError.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// FailedWebhook returns the admission webhook whose failure an error reports, or "".
func FailedWebhook(text string) string {
	_, rest, _ := strings.Cut(text, `failed calling webhook "`)
	name, _, _ := strings.Cut(rest, `"`)
	return name
}

// IsFromEtcd reports whether an error came from etcd, or from the gRPC client that calls it.
func IsFromEtcd(text string) bool {
	return strings.Contains(text, "etcdserver: ") || strings.Contains(text, "rpc error")
}

// IsTimeout reports whether an error says that time ran out, whatever its class.
func IsTimeout(text string) bool {
	return strings.Contains(text, "DeadlineExceeded") || strings.Contains(text, "deadline exceeded")
}

// IsFromExtension reports whether an error is of the API server's call to a webhook or an
// aggregated server, which it passed on to its client.
func IsFromExtension(text string) bool {
	return FailedWebhook(text) != "" || strings.Contains(text, "conversion webhook for ") ||
		strings.Contains(text, "error trying to reach service")
}
