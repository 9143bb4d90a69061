package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// firefox drives Firefox through Marionette, the WebDriver protocol that is built
// into it. Each message is its length, a colon and JSON.
type firefox struct {
	conn    net.Conn
	replies *bufio.Reader
}

func newFirefoxTab(t testing.TB) tab {
	t.Helper()
	address := freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	// With no names and no proxy, Firefox cannot call its maker's services.
	preferences := fmt.Sprintf(`user_pref("marionette.port", %s);
		user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);`, port)
	profile := filepath.Dir(writeFile(t, "user.js", preferences))
	start(t, "firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile, "--window-size=1280,900")

	f := &firefox{}
	eventually(t, func() (err error) {
		f.conn, err = net.Dial("tcp", address)
		return err
	})
	f.replies = bufio.NewReader(f.conn)
	b := tab{TB: t, driver: f}
	b.must(f.conn.SetDeadline(time.Now().Add(5 * time.Minute)))
	_, err := f.read() // a greeting
	b.must(err)
	b.must(f.call("WebDriver:NewSession", params{}, nil))
	t.Cleanup(func() { // waits for the end, so that nothing writes to the profile while it is removed
		_ = f.call("Marionette:Quit", params{}, nil)
		_, _ = io.Copy(io.Discard, f.replies)
		_ = f.conn.Close()
	})
	return b
}

type params = map[string]any

func (f *firefox) read() ([]byte, error) {
	var length int
	if _, err := fmt.Fscanf(f.replies, "%d:", &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(f.replies, message)
	return message, err
}

func (f *firefox) call(command string, with params, value any) error {
	message, _ := json.Marshal([]any{0, 1, command, with})
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return err
	}
	message, err := f.read()
	if err != nil {
		return err
	}
	var failure struct{ Message string }
	reply := []any{nil, nil, &failure, &struct{ Value any }{value}}
	if err := json.Unmarshal(message, &reply); err != nil || failure.Message == "" {
		return err
	}
	return errors.New(command + ": " + failure.Message)
}

func (f *firefox) navigate(url string) error {
	return f.call("WebDriver:Navigate", params{"url": url}, nil)
}

func (f *firefox) evaluate(expression string, value any) error {
	return f.call("WebDriver:ExecuteScript", params{"script": "return " + expression, "args": []any{}}, value)
}

func (f *firefox) onElement(selector, command string, with params) error {
	var reference map[string]string
	err := f.call("WebDriver:FindElement", params{"using": "css selector", "value": selector}, &reference)
	if err != nil {
		return err
	}
	for _, id := range reference {
		with["id"] = id
	}
	return f.call(command, with, nil)
}

func (f *firefox) click(selector string) error {
	return f.onElement(selector, "WebDriver:ElementClick", params{})
}

func (f *firefox) press(selector, keys string) error {
	return f.onElement(selector, "WebDriver:ElementSendKeys", params{"text": keys})
}
