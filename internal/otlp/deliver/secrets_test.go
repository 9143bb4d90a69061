package deliver

import "testing"

func TestErrorsQuoteNoSecret(t *testing.T) {
	headers := map[string]string{"Authorization": "Bearer t0ken", "X-Try": "1"}
	to, err := Config{Endpoint: "http://localhost:4318/?key=k3y", Headers: headers}.resolve()
	if err != nil {
		t.Fatal(err)
	}
	got := newRedactor(to).Replace(`401 from /v1/traces?key=k3y: "Bearer t0ken" is bad, as t0ken has expired`)
	if want := `401 from /v1/traces?[redacted]: "[redacted]" is bad, as [redacted] has expired`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
